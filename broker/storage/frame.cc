#include "broker/storage/frame.h"

#include <xxhash.h>

#include <bit>
#include <cstring>

namespace tidings {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(FrameHeader) == 48);

uint64_t HeaderChecksum(FrameHeader header, uint64_t salt, LogPosition at) {
  header.header_checksum = at.segment << 32 | at.position;
  return XXH3_64bits_withSeed(&header, sizeof header, salt);
}

}  // namespace

FrameHeader FrameHeader::For(const Frame& frame, uint64_t salt, LogPosition at,
                             uint32_t synced_length) {
  const absl::string_view payload = frame.payload ? *frame.payload : absl::string_view();
  FrameHeader header{.header_checksum = 0,
                     .payload_checksum = XXH3_64bits(payload.data(), payload.size()),
                     .term = frame.term,
                     .index = frame.index,
                     .length = static_cast<uint32_t>(payload.size()),
                     .synced_length = synced_length,
                     .group = frame.group,
                     .kind = frame.kind};
  header.header_checksum = HeaderChecksum(header, salt, at);
  return header;
}

std::optional<FrameHeader> FrameHeader::Parse(absl::string_view bytes, uint64_t salt,
                                              LogPosition at) {
  FrameHeader header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.kind < FrameKind::kSegmentStart || header.kind > FrameKind::kMembersCopy ||
      header.header_checksum != HeaderChecksum(header, salt, at)) {
    return std::nullopt;
  }
  return header;
}

bool FrameHeader::Matches(absl::string_view payload) const {
  return payload.size() == length && XXH3_64bits(payload.data(), length) == payload_checksum;
}

}  // namespace tidings
