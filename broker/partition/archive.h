#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "broker/partition/partition_rows.h"
#include "broker/partition/record_sweep.h"
#include "broker/storage/record_index.h"

namespace tidings {

// New records by topic, each list in order.
using NewRecords = absl::flat_hash_map<TopicId, std::vector<stored::Record>>;

// One shard's partitions as of the last checkpoint, and the slow work that is done from that copy
// while the shard goes on. Not thread-safe: the checkpoint's executor owns it.
class Archive {
 public:
  using Proposer = std::function<void(const stored::ShardEntry&)>;

  Archive(GroupId shard, RecordIndex& index) : shard_(shard), index_(index) {}

  // Returns a copy for the shard to go on from.
  absl::StatusOr<Partitions> Load();

  // Adds the changed partitions to a checkpoint. Records that are no longer needed are left out.
  void Save(Partitions changed, const NewRecords& records, Batch& batch);

  // These two follow a durable checkpoint. Sweep returns whether it has more to do.
  absl::StatusOr<bool> Sweep();
  absl::Status ProposeTimedWork(absl::Time now, const Proposer& propose);

 private:
  struct Saved {
    Partition partition;
    RecordSweep sweep;
    absl::Time next_due = absl::InfinitePast();
  };

  const GroupId shard_;
  RecordIndex& index_;
  std::map<TopicId, Saved> saved_;
  std::set<TopicId> to_sweep_;
  absl::Time next_due_ = absl::InfinitePast();
};

}  // namespace tidings
