#include "broker/shard/shard.h"

#include "broker/partition/entry.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {

using stored::ShardEntry;

Shard::Shard(GroupId id, const Parts& parts)
    : loop_(parts.loop),
      volume_(parts.volume),
      checkpointer_(parts.checkpointer),
      group_(id, loop_, parts.log, *this),
      archive_(id, parts.index),
      records_(id, loop_, parts.reader, parts.volume, parts.cache_bytes),
      feeds_(loop_, partitions_, records_, parts.deliveries),
      backlogs_(loop_, partitions_, records_, parts.backlogs) {}

absl::Status Shard::Recover(const RecoveredLog& log) {
  ASSIGN_OR_RETURN(partitions_, archive_.Load());
  for (const auto& [topic, partition] : partitions_) backlogs_.Touch(topic);
  return group_.Recover(volume_, log);
}

void Shard::Publish(Payload entry, Reply<uint64_t> reply) {
  group_.Propose(std::move(entry), std::move(reply));
}

void Shard::Ack(FeedKey key, absl::Span<const DeliveryRef> deliveries, Done done) {
  const auto partition = partitions_.find(key.topic);
  const Cursor* cursor =
      partition == partitions_.end() ? nullptr : partition->second.Find(key.subscription);
  if (cursor == nullptr) return done(absl::OkStatus());

  ShardEntry entry;
  entry.set_topic(Raw(key.topic));
  stored::Ack& ack = *entry.mutable_ack();
  ack.set_cursor(Raw(key.subscription));
  ack.set_epoch(cursor->state.epoch());
  AckBuilder builder;
  for (const DeliveryRef& delivery : deliveries) {
    if (delivery.epoch == ack.epoch()) builder.Add(ack, delivery.offset, delivery.size);
  }
  if (ack.sizes().empty()) return done(absl::OkStatus());
  group_.Propose(EncodeEntry(entry),
                 [done = std::move(done)](const auto& result) mutable { done(result.status()); });
}

void Shard::Change(TopicId topic, const stored::PartitionChange& change, Done done) {
  ShardEntry entry;
  entry.set_topic(Raw(topic));
  *entry.mutable_change() = change;
  group_.Propose(EncodeEntry(entry),
                 [this, topic, change, done = std::move(done)](const auto& result) mutable {
                   if (!result.ok() || !change.has_seek()) return done(result.status());
                   AwaitSeek({topic, CursorId{change.seek().subscription()}}, std::move(done));
                 });
}

// A seek to a time is finished by Upkeep, from a checkpoint.
void Shard::AwaitSeek(FeedKey key, Done done) {
  if (!partitions_.at(key.topic).cursors.at(key.subscription).is_seeking()) {
    return done(absl::OkStatus());
  }
  seek_waiters_.emplace(key, std::move(done));
  checkpointer_.Request();
}

absl::StatusOr<bool> Shard::Upkeep() {
  RETURN_IF_ERROR(archive_.ProposeTimedWork(loop_.Now(), [this](const ShardEntry& entry) {
    loop_.Post([this, payload = EncodeEntry(entry)] { group_.Propose(payload, nullptr); });
  }));
  return archive_.Sweep();
}

absl::StatusOr<uint64_t> Shard::Apply(const Payload& payload, LogPosition at) {
  const ShardEntry entry = DecodeEntry(*payload);
  const TopicId topic{entry.topic()};
  if (entry.change().has_create_topic()) partitions_.try_emplace(topic);
  const auto found = partitions_.find(topic);
  if (found == partitions_.end()) {
    if (entry.has_publish()) return absl::NotFoundError("the topic has been deleted");
    return 0;
  }
  Partition& partition = found->second;
  if (entry.has_planned_at_change() && entry.planned_at_change() != partition.state.last_change()) {
    return 0;
  }
  just_changed_.insert(topic);

  switch (entry.command_case()) {
    case ShardEntry::kPublish:
      return ApplyPublish(topic, partition, entry.publish(), payload, at);
    case ShardEntry::kAck:
      if (!partition.Apply(entry.ack())) break;
      if (Feed* feed = feeds_.Find({topic, CursorId{entry.ack().cursor()}})) {
        feed->OnAcked(entry.ack());
      }
      break;
    case ShardEntry::kSkip:
      partition.Apply(entry.skip());
      if (Feed* feed = feeds_.Find({topic, CursorId{entry.skip().cursor()}})) feed->OnSkipped();
      break;
    case ShardEntry::kFinishSeek:
      partition.Apply(entry.finish_seek());
      break;
    case ShardEntry::kChange:
      ApplyChange(topic, partition, entry.change());
      break;
    case ShardEntry::COMMAND_NOT_SET:
      CheckFailed("an entry has a command", __FILE__, __LINE__);
  }
  return 0;
}

absl::StatusOr<uint64_t> Shard::ApplyPublish(TopicId topic, Partition& partition,
                                             const stored::Publish& publish, const Payload& payload,
                                             LogPosition at) {
  if (partition.state.topic_deleted()) return absl::NotFoundError("the topic has been deleted");
  stored::Record row = partition.Apply(publish);
  const uint64_t first_id = partition.MessageId(row.first_offset());
  if (partition.cursors.empty()) return first_id;
  row.set_segment(at.segment);
  row.set_position(at.position);
  row.set_length(payload->size());
  records_.Add(topic, std::move(row), payload);
  return first_id;
}

void Shard::ApplyChange(TopicId topic, Partition& partition,
                        const stored::PartitionChange& change) {
  if (change.has_delete_cursor()) {
    feeds_.Remove({topic, CursorId{change.delete_cursor()}});
    backlogs_.Forget(CursorId{change.delete_cursor()});
  }
  if (!partition.Apply(change) || !change.has_seek()) return;
  if (Feed* feed = feeds_.Find({topic, CursorId{change.seek().subscription()}})) feed->OnSought();
}

void Shard::AfterApplying() {
  for (const TopicId topic : just_changed_) {
    feeds_.Announce(topic);
    backlogs_.Touch(topic);
    unsaved_.insert(topic);
  }
  just_changed_.clear();
  for (auto waiter = seek_waiters_.begin(); waiter != seek_waiters_.end();) {
    const FeedKey key = waiter->first;
    if (partitions_.at(key.topic).cursors.at(key.subscription).is_seeking()) {
      ++waiter;
    } else {
      seek_waiters_.extract(waiter++).mapped()(absl::OkStatus());
    }
  }
}

CapturedState Shard::Capture() {
  Partitions changed;
  for (const TopicId topic : std::exchange(unsaved_, {})) {
    const Partition& copy = changed[topic] = partitions_.at(topic);
    if (copy.IsAbandoned()) partitions_.erase(topic);
  }
  return {.save = [this, changed = std::move(changed), records = records_.TakeUnsaved()](
                      Batch& batch) mutable { archive_.Save(std::move(changed), *records, batch); },
          .saved = [this] { records_.Saved(); }};
}

}  // namespace tidings
