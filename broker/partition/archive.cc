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

absl::StatusOr<ShardContents> Archive::Load() {
  ShardContents contents;
  RETURN_IF_ERROR(index_.database().ForEach(
      ShardKey(shard_), [&](auto key, auto row) { return LoadRow(key, row, contents); }));
  stored::CopiedAhead copied;
  RETURN_IF_ERROR(index_.database().Get(Key(Table::kCopiedAhead, {Raw(shard_)}), copied).status());
  copied_index_ = copied.index();
  for (const auto& [topic, partition] : contents.partitions) {
    Saved& saved = saved_[topic];
    saved.partition = partition;
    saved.sweep.Aim(partition.Unneeded());
    to_sweep_.insert(topic);
  }
  std::erase_if(contents.partitions, [](const auto& item) { return item.second.IsAbandoned(); });
  return contents;
}

absl::Status Archive::Save(Changes changes, Batch& batch) {
  saved_index_ = changes.applied_index;
  if (changes.replaces_all) RETURN_IF_ERROR(AddVoids(changes.partitions));
  if (changes.replaces_all || !changes.partitions.empty()) {
    batch.Put(ShardKey(shard_), changes.state);
  }
  for (auto& [topic, partition] : changes.partitions) {
    Saved& saved = saved_[topic];
    SavePartition({shard_, topic}, saved.partition, partition, batch);
    OffsetSet unneeded = partition.Unneeded();
    if (const auto added = changes.records->find(topic); added != changes.records->end()) {
      RETURN_IF_ERROR(IndexRecords(topic, added->second, unneeded, batch));
    }
    if (partition.state.last_change() != saved.partition.state.last_change()) {
      next_due_ = saved.next_due = absl::InfinitePast();
    }
    if (changes.replaces_all) saved.sweep = {};
    saved.partition = std::move(partition);
    saved.sweep.Aim(std::move(unneeded));
    to_sweep_.insert(topic);
  }
  if (has_copies() && (changes.replaces_all || changes.applied_index >= copied_index_)) {
    batch.Delete(Key(Table::kCopiedAhead, {Raw(shard_)}));
    copied_index_ = 0;
  }
  return absl::OkStatus();
}

absl::Status Archive::AddVoids(Partitions& partitions) const {
  ASSIGN_OR_RETURN(std::vector<TopicId> topics, index_.Topics(shard_));
  for (const auto& [topic, saved] : saved_) topics.push_back(topic);
  for (const TopicId topic : topics) {
    Partition& partition = partitions.try_emplace(topic, Partition::Void()).first->second;
    if (partition.IsAbandoned()) partition = Partition::Void();
  }
  return absl::OkStatus();
}

absl::Status Archive::IndexRecords(TopicId topic, const std::vector<stored::Record>& records,
                                   const OffsetSet& unneeded, Batch& batch) {
  for (const stored::Record& record : records) {
    if (unneeded.ContainsAll(record.first_offset(), EndOf(record))) continue;
    if (has_copies()) {
      ASSIGN_OR_RETURN(const auto copy, index_.Find({shard_, topic}, record));
      if (copy) continue;
    }
    index_.Add({shard_, topic}, record, batch);
  }
  return absl::OkStatus();
}

absl::Status Archive::BeginCopying(const Partitions& image, uint64_t image_index) {
  if (image_index < copied_index_) {
    return absl::UnavailableError("the image is older than one that has been partly copied");
  }
  for (const auto& [topic, partition] : image) {
    const auto saved = saved_.find(topic);
    if (saved != saved_.end() && saved->second.partition.IsAbandoned() &&
        !partition.IsAbandoned()) {
      return absl::UnavailableError("an earlier replica is still being deleted");
    }
  }
  stored::CopiedAhead copied;
  copied.set_index(copied_index_ = image_index);
  Batch batch;
  batch.Put(Key(Table::kCopiedAhead, {Raw(shard_)}), copied);
  return index_.Write(batch);
}

void Archive::SweepAhead(uint64_t image_index, absl::FunctionRef<OffsetSet(TopicId)> unneeded) {
  if (saved_index_ >= image_index) return;
  for (auto& [topic, saved] : saved_) {
    if (saved.partition.IsAbandoned()) continue;
    saved.sweep.Aim(unneeded(topic));
    to_sweep_.insert(topic);
  }
}

Offset Archive::SavedEnd(TopicId topic) const {
  const auto saved = saved_.find(topic);
  return saved == saved_.end() ? 0 : saved->second.partition.state.end();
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
      absl::StatusOr<TimedWork> planned = PlanTimedWork(saved.partition, records, now);
      // A refill skips records that a later state does not need, so wait for that state.
      if (absl::IsNotFound(planned.status())) planned = TimedWork{.entries = {}, .next_due = now};
      ASSIGN_OR_RETURN(TimedWork work, std::move(planned));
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
