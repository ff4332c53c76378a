#include "broker/routing/ack_id.h"

#include <xxhash.h>

#include <array>
#include <cstring>

#include "absl/strings/escaping.h"
#include "google/protobuf/io/coded_stream.h"

namespace tidings {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// As the first byte, it makes the text start with "A".
constexpr uint8_t kVersion = 1;
// They stay under 48 characters unless several counters are beyond any real life.
constexpr size_t kMaxTextLength = 64;

}  // namespace

absl::string_view AckIdCodec::Encode(const AckId& id) {
  std::array<uint8_t, 80> bytes{kVersion};
  uint8_t* end = bytes.data() + 1;
  for (const uint64_t field : std::array<uint64_t, 7>{
           Raw(id.subscription), id.partition, id.delivery.offset, id.delivery.size,
           id.delivery.epoch, id.delivery.generation, id.delivery.gap}) {
    end = CodedOutputStream::WriteVarint64ToArray(field, end);
  }
  const auto written = [&] {
    return absl::string_view(reinterpret_cast<const char*>(bytes.data()), end - bytes.data());
  };
  end = CodedOutputStream::WriteLittleEndian32ToArray(Checksum(written()), end);
  absl::WebSafeBase64Escape(written(), &buffer_);
  return buffer_;
}

std::optional<AckId> AckIdCodec::Decode(absl::string_view text) {
  if (text.size() > kMaxTextLength || !absl::WebSafeBase64Unescape(text, &buffer_)) {
    return std::nullopt;
  }
  CodedInputStream input(reinterpret_cast<const uint8_t*>(buffer_.data()),
                         static_cast<int>(buffer_.size()));
  AckId id{};
  uint64_t subscription = 0;
  uint32_t version = 0;
  uint32_t checksum = 0;
  const bool whole =
      input.ReadVarint32(&version) && version == kVersion && input.ReadVarint64(&subscription) &&
      input.ReadVarint32(&id.partition) && input.ReadVarint64(&id.delivery.offset) &&
      input.ReadVarint32(&id.delivery.size) && input.ReadVarint32(&id.delivery.epoch) &&
      input.ReadVarint64(&id.delivery.generation) && input.ReadVarint64(&id.delivery.gap) &&
      input.ReadLittleEndian32(&checksum) && input.ExpectAtEnd();
  if (!whole || checksum != Checksum({buffer_.data(), buffer_.size() - sizeof checksum})) {
    return std::nullopt;
  }
  id.subscription = CursorId{subscription};
  return id;
}

uint32_t AckIdCodec::Checksum(absl::string_view fields) const {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(fields.data(), fields.size(), cluster_id_));
}

}  // namespace tidings
