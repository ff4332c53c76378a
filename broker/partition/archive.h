#pragma once

#include <atomic>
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

  // What a shard has changed since its last checkpoint.
  struct Changes {
    uint64_t applied_index = 0;
    stored::ShardState state{};
    Partitions partitions{};
    std::shared_ptr<const NewRecords> records{};
    // An image has replaced the shard's state, so any other partition is gone.
    bool replaces_all = false;
  };

  // Returns a copy for the shard to go on from.
  absl::StatusOr<ShardContents> Load();

  // Adds the changes to a checkpoint. Records that are no longer needed are left out.
  absl::Status Save(Changes changes, Batch& batch);

  // Lets the index take the records of an image before the shard has its state. UNAVAILABLE if that
  // has to wait.
  absl::Status BeginCopying(const Partitions& image, uint64_t image_index);
  // Lets go of the records that a later state, which is committed, does not need.
  void SweepAhead(uint64_t image_index, absl::FunctionRef<OffsetSet(TopicId)> unneeded);
  // Thread-safe.
  bool has_copies() const { return copied_index_ != 0; }
  // The index has all that is needed of the topic's messages before this.
  Offset SavedEnd(TopicId topic) const;

  // These two follow a durable checkpoint. Sweep returns whether it has more to do.
  absl::StatusOr<bool> Sweep();
  absl::Status ProposeTimedWork(absl::Time now, const Proposer& propose);

 private:
  struct Saved {
    Partition partition;
    RecordSweep sweep;
    absl::Time next_due = absl::InfinitePast();
  };

  absl::Status AddVoids(Partitions& partitions) const;
  absl::Status IndexRecords(TopicId topic, const std::vector<stored::Record>& records,
                            const OffsetSet& unneeded, Batch& batch);

  const GroupId shard_;
  RecordIndex& index_;
  std::map<TopicId, Saved> saved_;
  std::set<TopicId> to_sweep_;
  uint64_t saved_index_ = 0;
  std::atomic<uint64_t> copied_index_ = 0;
  absl::Time next_due_ = absl::InfinitePast();
};

}  // namespace tidings
