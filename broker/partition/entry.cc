#include "broker/partition/entry.h"

#include <cstring>

#include "common/check.h"

namespace tidings {

Payload EncodeEntry(const stored::ShardEntry& header,
                    absl::Span<const absl::string_view> messages) {
  const auto header_length = static_cast<uint32_t>(header.ByteSizeLong());
  size_t length = sizeof header_length + header_length;
  for (const absl::string_view message : messages) length += message.size();

  std::string entry;
  entry.reserve(length);
  entry.append(reinterpret_cast<const char*>(&header_length), sizeof header_length);
  header.AppendToString(&entry);
  for (const absl::string_view message : messages) entry.append(message.data(), message.size());
  return std::make_shared<const std::string>(std::move(entry));
}

stored::ShardEntry DecodeEntry(absl::string_view entry) {
  uint32_t header_length = 0;
  CHECK(entry.size() >= sizeof header_length);
  std::memcpy(&header_length, entry.data(), sizeof header_length);
  entry.remove_prefix(sizeof header_length);
  stored::ShardEntry header;
  CHECK(entry.size() >= header_length &&
        header.ParseFromArray(entry.data(), static_cast<int>(header_length)));
  return header;
}

Payload Restamped(absl::string_view entry, int64_t micros) {
  stored::ShardEntry header = DecodeEntry(entry);
  entry.remove_prefix(sizeof(uint32_t) + header.ByteSizeLong());
  header.mutable_publish()->set_micros(micros);
  return EncodeEntry(header, {entry});
}

}  // namespace tidings
