// The input is read as what a peer sends after a sound prefix, and also as a packet to send.

#include <xxhash.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "broker/tcp/packet_codec.h"
#include "fuzz/fuzz_target.h"

namespace tidings {
namespace {

// The start of the input.
struct Choices {
  size_t read_size() const { return read_size_less_one + 1; }

  int16_t body_bytes;
  int16_t payload_count;
  uint16_t damage_at;
  uint16_t read_size_less_one;
};

std::vector<Packet> Decode(absl::string_view bytes, size_t read_size) {
  std::vector<Packet> packets;
  PacketDecoder decoder;
  const auto deliver = [&](Packet packet) { packets.push_back(std::move(packet)); };
  while (!bytes.empty()) {
    size_t count = 0;
    for (const absl::Span<char> space : decoder.Space()) {
      count += bytes.copy(space.data(), std::min(space.size(), read_size - count), count);
    }
    bytes.remove_prefix(count);
    if (!decoder.Consume(count, deliver).ok()) break;
  }
  return packets;
}

// A fuzzer cannot find a checksum, so it gets one for its lengths. Those are short or over the
// limit, since the decoder sets aside the memory that they announce.
void DecodeForgery(const Choices& choices, absl::string_view rest) {
  PacketPrefix prefix{static_cast<uint32_t>(choices.body_bytes),
                      static_cast<uint32_t>(choices.payload_count), 0, 0};
  prefix.prefix_checksum = XXH3_64bits(&prefix, offsetof(PacketPrefix, prefix_checksum));
  const absl::string_view prefix_bytes(reinterpret_cast<const char*>(&prefix), sizeof prefix);
  CHECK(Decode(absl::StrCat(kGreeting, prefix_bytes, rest), choices.read_size()).empty());
}

void CheckRoundTrip(const Choices& choices, absl::string_view rest) {
  const std::vector<std::string> pieces = absl::StrSplit(rest, ',');
  Packet sent{pieces.front()};
  for (size_t i = 1; i < pieces.size(); ++i) {
    sent.payloads.push_back(std::make_shared<const std::string>(pieces[i]));
  }
  std::string bytes = absl::StrJoin(PacketEncoder().Encode({sent, sent}, /*greet=*/true), "");

  const std::vector<Packet> received = Decode(bytes, choices.read_size());
  CHECK(received.size() == 2);
  for (const Packet& packet : received) {
    CHECK(packet.header == sent.header);
    CHECK(std::ranges::equal(packet.payloads, sent.payloads,
                             [](const Payload& a, const Payload& b) { return *a == *b; }));
  }
  bytes[choices.damage_at % bytes.size()] ^= 1;
  CHECK(Decode(bytes, choices.read_size()).size() < 2);
}

}  // namespace

void Fuzz(absl::string_view input) {
  Choices choices{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&choices), sizeof choices));
  DecodeForgery(choices, input);
  CheckRoundTrip(choices, input);
}

}  // namespace tidings
