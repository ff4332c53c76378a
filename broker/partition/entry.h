#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "broker/partition/partition.pb.h"
#include "broker/storage/frame.h"

namespace tidings {

Payload EncodeEntry(const stored::ShardEntry& header,
                    absl::Span<const absl::string_view> messages = {});

// The log's checksums have vouched for `entry`.
stored::ShardEntry DecodeEntry(absl::string_view entry);

// A Publish entry with another time.
Payload Restamped(absl::string_view entry, int64_t micros);

// Fills in the messages of an Ack.
class AckBuilder {
 public:
  void Add(stored::Ack& ack, Offset offset, uint32_t size) {
    ack.add_steps(static_cast<int64_t>(offset - previous_));
    ack.add_sizes(size);
    previous_ = offset;
  }

 private:
  Offset previous_ = 0;
};

// Calls visit(offset, size) for each message of an Ack.
template <typename Visitor>
void ForEachAcked(const stored::Ack& ack, Visitor visit) {
  Offset offset = 0;
  for (int i = 0; i < ack.steps_size(); ++i) visit(offset += ack.steps(i), ack.sizes(i));
}

}  // namespace tidings
