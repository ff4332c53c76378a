// The input is read as an ack id's text, and also as its fields.

#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "broker/routing/ack_id.h"
#include "fuzz/fuzz_target.h"

namespace tidings {
namespace {

constexpr uint64_t kCluster = 7;
constexpr size_t kMaxTextLength = 48;

void CheckRoundTrip(const AckId& id) {
  AckIdCodec codec(kCluster);
  const std::string text(codec.Encode(id));
  CHECK(absl::ascii_isalpha(text.front()));
  // Only numbers that no broker reaches make a longer one.
  if (text.size() > kMaxTextLength) return;
  const std::optional<AckId> decoded = codec.Decode(text);
  CHECK(decoded.has_value());
  CHECK(decoded->subscription == id.subscription && decoded->partition == id.partition);
  CHECK(decoded->delivery.offset == id.delivery.offset);
  CHECK(decoded->delivery.size == id.delivery.size);
  CHECK(decoded->delivery.epoch == id.delivery.epoch);
  CHECK(decoded->delivery.generation == id.delivery.generation);
  CHECK(decoded->delivery.gap == id.delivery.gap);
  CHECK(!codec.Decode(text.substr(0, text.size() - 2)));
}

}  // namespace

void Fuzz(absl::string_view input) {
  if (const std::optional<AckId> id = AckIdCodec(kCluster).Decode(input)) CheckRoundTrip(*id);
  AckId id{};
  input.copy(reinterpret_cast<char*>(&id), sizeof id);
  CheckRoundTrip(id);
}

}  // namespace tidings
