#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "broker/storage/frame.h"
#include "broker/storage/storage.pb.h"

namespace tidings {

// The messages of one publish request, in memory and encoded as the publisher sent them.
class Record {
 public:
  Record(const stored::Record& row, Payload payload)
      : first_(row.first_offset()),
        publish_time_(absl::FromUnixMicros(row.publish_micros())),
        key_(row.key()),
        payload_(std::move(payload)),
        starts_(row.sizes_size() + 1, payload_->size()) {
    for (int i = row.sizes_size(); i-- > 0;) starts_[i] = starts_[i + 1] - row.sizes(i);
  }

  Offset first() const { return first_; }
  Offset end() const { return first_ + starts_.size() - 1; }
  bool Holds(Offset offset) const { return offset >= first_ && offset < end(); }
  absl::Time publish_time() const { return publish_time_; }
  // The hash of their ordering key, or 0 for none.
  uint64_t key() const { return key_; }

  absl::string_view Message(Offset offset) const {
    const size_t i = offset - first_;
    return {payload_->data() + starts_[i], starts_[i + 1] - starts_[i]};
  }

  // A payload that ends with these messages, and has no others.
  Payload Slice(Offset from, Offset to) const {
    if (from == first_ && to == end()) return payload_;
    const uint32_t start = starts_[from - first_];
    return std::make_shared<const std::string>(*payload_, start, starts_[to - first_] - start);
  }

  // With a guess at what the allocator and the cache add.
  size_t MemoryBytes() const { return payload_->size() + starts_.size() * sizeof starts_[0] + 320; }

 private:
  Offset first_;
  absl::Time publish_time_;
  uint64_t key_;
  Payload payload_;
  std::vector<uint32_t> starts_;
};

}  // namespace tidings
