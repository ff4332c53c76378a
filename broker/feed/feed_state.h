#pragma once

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "broker/feed/feed_limits.h"
#include "broker/feed/lease_table.h"
#include "broker/feed/record_cache.h"
#include "broker/feed/retry_delays.h"
#include "broker/partition/partition.h"

namespace tidings {

// Where each message of one subscription stands in one partition. The parts of a Feed share it.
struct FeedState {
  const TopicId topic;
  const Partition& partition;
  const Cursor& cursor;
  const RecordCache& cache;
  const FeedLimits limits;

  LeaseTable leases{};
  RetryDelays delays{};
  // Counts that are on their way into the log.
  absl::flat_hash_map<Offset, uint32_t> new_failures{};

  // From here on, only a handout of this leader's can have taken a message. Before it, so can an
  // earlier leader's lease, or the delay of one that could not be read.
  Offset untouched_from = 0;

  // Whether it can go out, unless its ordering key holds it back.
  bool IsWaiting(Offset offset) const {
    return !cursor.acked.Contains(offset) && !leases.Contains(offset) && !delays.Contains(offset);
  }

  uint32_t FailuresOf(Offset offset) const {
    const auto it = new_failures.find(offset);
    return it != new_failures.end() ? it->second : cursor.failures.Of(offset);
  }

  bool CanLease() const { return !cursor.is_seeking() && leases.size() < limits.leases; }
};

}  // namespace tidings
