#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "broker/partition/partition.h"
#include "broker/storage/record_index.h"

namespace tidings {

struct TimedWork {
  std::vector<stored::ShardEntry> entries;  // Without their topic.

  // Unless the catalog changes the partition, there is no more before this.
  absl::Time next_due = absl::InfiniteFuture();
};

// The size of the messages from `from` to `end` that `acked` lacks. Two look-ups for each run.
absl::StatusOr<uint64_t> UnackedBytesFrom(RecordFinder& records, const OffsetSet& acked,
                                          Offset from, Offset end);

// Turns times into offsets, which takes the index: the entries that expire old messages and that
// finish seeks to a time. They are safe to apply to any later state, and more than once.
// `records` is the index as of `partition`.
absl::StatusOr<TimedWork> PlanTimedWork(const Partition& partition, RecordFinder& records,
                                        absl::Time now);

}  // namespace tidings
