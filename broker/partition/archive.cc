#include "broker/partition/archive.h"

#include <algorithm>

#include "broker/partition/timed_work.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kRecordsPerSweep = 20'000;

// Time for the last entries to reach a checkpoint, so that they are not planned again.
constexpr absl::Duration kLeastBetweenPlans = absl::Seconds(2);

}  // namespace

absl::StatusOr<Partitions> Archive::Load() {
  ASSIGN_OR_RETURN(Partitions partitions, LoadPartitions(index_.database(), shard_));
  for (const auto& [topic, partition] : partitions) {
    Saved& saved = saved_[topic];
    saved.partition = partition;
    saved.sweep.Aim(partition.Unneeded());
    to_sweep_.insert(topic);
  }
  absl::erase_if(partitions, [](const auto& item) { return item.second.IsAbandoned(); });
  return partitions;
}

void Archive::Save(Partitions changed, const NewRecords& records, Batch& batch) {
  for (auto& [topic, partition] : changed) {
    Saved& saved = saved_[topic];
    SavePartition({shard_, topic}, saved.partition, partition, batch);
    OffsetSet unneeded = partition.Unneeded();
    if (const auto added = records.find(topic); added != records.end()) {
      for (const stored::Record& record : added->second) {
        if (unneeded.ContainsAll(record.first_offset(), EndOf(record))) continue;
        index_.Add({shard_, topic}, record, batch);
      }
    }
    if (partition.state.last_change() != saved.partition.state.last_change()) {
      next_due_ = saved.next_due = absl::InfinitePast();
    }
    saved.partition = std::move(partition);
    saved.sweep.Aim(std::move(unneeded));
    to_sweep_.insert(topic);
  }
}

absl::StatusOr<bool> Archive::Sweep() {
  Batch batch;
  int budget = kRecordsPerSweep;
  for (auto it = to_sweep_.begin(); it != to_sweep_.end() && budget > 0;) {
    const PartitionKey key{shard_, *it};
    Saved& saved = saved_.at(key.topic);
    ASSIGN_OR_RETURN(const bool finished, saved.sweep.Step(key, index_, batch, budget));
    it = finished ? to_sweep_.erase(it) : std::next(it);
    if (finished && saved.partition.IsAbandoned()) {
      DeletePartition(key, saved.partition, batch);
      saved_.erase(key.topic);
    }
  }
  RETURN_IF_ERROR(index_.Write(batch));
  return !to_sweep_.empty();
}

absl::Status Archive::ProposeTimedWork(absl::Time now, const Proposer& propose) {
  if (now < next_due_) return absl::OkStatus();
  next_due_ = absl::InfiniteFuture();
  for (auto& [topic, saved] : saved_) {
    if (now >= saved.next_due) {
      RecordFinder records(index_.database(), {shard_, topic});
      ASSIGN_OR_RETURN(TimedWork work, PlanTimedWork(saved.partition, records, now));
      for (stored::ShardEntry& entry : work.entries) {
        entry.set_topic(Raw(topic));
        propose(entry);
      }
      saved.next_due = std::max(work.next_due, now + kLeastBetweenPlans);
    }
    next_due_ = std::min(next_due_, saved.next_due);
  }
  return absl::OkStatus();
}

}  // namespace tidings
