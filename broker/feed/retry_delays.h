#pragma once

#include <map>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/time/time.h"
#include "broker/partition/partition.pb.h"
#include "broker/storage/ids.h"

namespace tidings {

// How long a message waits after its failure of this number, from 1.
absl::Duration Backoff(const stored::DeliveryPolicy::Retry& retry, uint32_t failures);

// The messages of one feed that wait out a delay. Times are uptimes. Not thread-safe.
class RetryDelays {
 public:
  struct Message {
    Offset offset : 63;
    bool is_ordered : 1;
  };

  void Add(Message message, absl::Duration due);
  // For messages that are gone for good.
  void Remove(Offset offset) { offsets_.erase(offset); }
  void RemoveBelow(Offset end) { offsets_.erase(offsets_.begin(), offsets_.lower_bound(end)); }

  std::vector<Message> TakeDue(absl::Duration now);

  bool Contains(Offset offset) const { return !offsets_.empty() && offsets_.contains(offset); }
  size_t size() const { return offsets_.size(); }
  absl::Duration earliest() const {
    return by_time_.empty() ? absl::InfiniteDuration() : by_time_.begin()->first;
  }

 private:
  absl::btree_set<Offset> offsets_;
  std::map<absl::Duration, std::vector<Message>> by_time_;  // May hold some that were removed.
};

}  // namespace tidings
