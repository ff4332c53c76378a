#include "broker/shard/shard.h"

#include "broker/cluster/placement.h"
#include "broker/partition/entry.h"
#include "broker/partition/take_over.h"
#include "broker/shard/peek.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using stored::ShardEntry;

// What a publish adds to the disk besides its entry.
constexpr int64_t kRecordOverheadBytes = 1 << 10;

ShardContents ContentsOf(const wire::Image& image) {
  ShardContents contents;
  for (const wire::Image::Row& row : image.rows()) {
    CHECK(LoadRow(row.key(), row.value(), contents).ok());
  }
  return contents;
}

// Replicas forget a deleted topic's partition at different times, so that cannot be the guard.
bool MayCreate(const stored::ShardState& state, TopicId topic) {
  return Raw(topic) >= state.first_unfinished() && !Has(state.deleted_topics(), Raw(topic));
}

void NoteChange(TopicId topic, const stored::PartitionChange& change, stored::ShardState& state) {
  state.set_first_unfinished(std::max(state.first_unfinished(), change.first_unfinished()));
  auto& deleted = *state.mutable_deleted_topics();
  if (change.has_delete_topic() && !Has(deleted, Raw(topic))) deleted.Add(Raw(topic));
  deleted.erase(std::remove_if(deleted.begin(), deleted.end(),
                               [&](uint64_t id) { return id < state.first_unfinished(); }),
                deleted.end());
}

}  // namespace

Shard::Shard(GroupId id, const Parts& parts)
    : loop_(parts.loop),
      checkpointer_(parts.group.checkpointer),
      clock_(parts.clock),
      room_(parts.room),
      group_(id, loop_, parts.group, *this),
      archive_(id, parts.copier.index),
      copier_(id, archive_, parts.copier),
      records_(id, loop_, parts.reader, parts.volume, copier_, parts.cache_bytes),
      feeds_({group_, partitions_, records_, clock_, parts.deliveries, parts.dead_letters,
              parts.feed_limits, [this](TopicId topic) { backlogs_.Touch(topic); }}),
      sifter_(group_, partitions_, records_),
      backlogs_(group_, partitions_, records_, feeds_, parts.backlogs) {}

absl::Status Shard::Load() {
  ASSIGN_OR_RETURN(ShardContents contents, archive_.Load());
  state_ = std::move(contents.state);
  partitions_ = std::move(contents.partitions);
  return absl::OkStatus();
}

void Shard::Publish(Payload entry, Reply<uint64_t> reply) {
  const int64_t bytes = std::ssize(*entry) + kRecordOverheadBytes;
  if (const absl::Status status = room_.Admit(group_.StoringVoters(), bytes); !status.ok()) {
    return reply(status);
  }
  group_.Propose(std::move(entry), [this, bytes, reply = std::move(reply)](auto first_id) mutable {
    room_.Release(bytes);
    reply(std::move(first_id));
  });
}

void Shard::Propose(Payload entry, Reply<uint64_t> reply) {
  if (const ShardEntry header = DecodeEntry(*entry); header.change().has_seek()) {
    const FeedKey key{TopicId{header.topic()}, CursorId{header.change().seek().subscription()}};
    reply = [this, key, reply = std::move(reply)](const auto& result) mutable {
      result.ok() ? AwaitSeek(key, std::move(reply)) : reply(result);
    };
  }
  group_.Propose(std::move(entry), std::move(reply));
}

// A seek to a time is finished by the leader's Upkeep, from a checkpoint, and any seek by the
// sifter if there is a filter.
void Shard::AwaitSeek(FeedKey key, Reply<uint64_t> reply) {
  if (!IsSeeking(key)) return reply(0);
  if (!group_.leads()) return reply(Declined("the leader has changed"));
  seek_waiters_.emplace(key, std::move(reply));
  checkpointer_.Request();
}

bool Shard::IsSeeking(FeedKey key) const {
  const Cursor* cursor = FindCursor(partitions_, key.topic, key.subscription);
  return cursor != nullptr && cursor->is_seeking();
}

void Shard::Peek(FeedKey key, Offset from, int64_t most, Reply<FetchResult> reply) {
  if (!group_.IsCurrent()) return reply(Declined("this broker does not lead the shard"));
  tidings::Peek(partitions_, records_, key, from, most, std::move(reply));
}

absl::Status Shard::TakeOver(RecordIndex& index) {
  for (const auto& [topic, partition] : partitions_) unsaved_.insert(topic);
  restored_ = true;
  return AbandonRefill(group_.id(), index, partitions_);
}

void Shard::Ensure(TopicId topic, const stored::PartitionChange& change) {
  const auto [found, is_new] = partitions_.try_emplace(topic);
  Partition& partition = found->second;
  unsaved_.insert(topic);
  if (change.has_create_topic()) {
    if (is_new || partition.state.topic_deleted()) partition.Perform(change);
    return partition.state.set_topic_deleted(false);
  }
  if (change.has_put_subscription()) return partition.Perform(change);
  if (change.has_delete_topic()) return partition.Perform(change);
  const CursorId snapshot{change.create_snapshot().cursor()};
  if (partition.Find(snapshot) != nullptr) return;
  Cursor& cursor = partition.cursors[snapshot] = {{}, OffsetSet(partition.state.end())};
  cursor.state.set_kind(stored::CursorState::SNAPSHOT);
  cursor.state.set_acked_bytes(partition.state.end_bytes());
}

absl::StatusOr<bool> Shard::Upkeep() {
  if (leads_) {
    RETURN_IF_ERROR(archive_.ProposeTimedWork(clock_.Reached(), [this](const ShardEntry& entry) {
      loop_.Post([this, payload = EncodeEntry(entry)] { group_.Propose(payload, nullptr); });
    }));
  }
  return archive_.Sweep();
}

void Shard::OnLeading(bool leading) {
  leads_ = leading;
  feeds_.OnLeading(leading);
  for (const auto& [topic, partition] : partitions_) sifter_.Start(topic);
  backlogs_.StartAfresh();
  for (auto& [key, reply] : std::exchange(seek_waiters_, {})) {
    reply(Declined("the leader has changed"));
  }
}

absl::StatusOr<uint64_t> Shard::Apply(const Payload& payload, LogPosition at) {
  const ShardEntry entry = DecodeEntry(*payload);
  const TopicId topic{entry.topic()};
  if (entry.has_change()) NoteChange(topic, entry.change(), state_);
  if (entry.change().has_create_topic() && MayCreate(state_, topic)) partitions_.try_emplace(topic);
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
    case ShardEntry::kLeases:
      if (!partition.Apply(entry.leases())) break;
      if (Feed* feed = feeds_.Find({topic, CursorId{entry.leases().cursor()}})) {
        feed->OnLogged(entry.leases());
      }
      break;
    case ShardEntry::kSift:
      if (!partition.Apply(entry.sift())) break;
      if (Feed* feed = feeds_.Find({topic, CursorId{entry.sift().left_out().cursor()}})) {
        feed->OnAcked(entry.sift().left_out());
      }
      break;
    case ShardEntry::kSkip:
      partition.Apply(entry.skip());
      if (Feed* feed = feeds_.Find({topic, CursorId{entry.skip().cursor()}})) feed->OnSkipped();
      break;
    case ShardEntry::kFinishSeek:
      partition.Apply(entry.finish_seek());
      sifter_.Start(topic);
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
  stored::Record row = partition.Apply(publish, *payload);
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
  if (!partition.Apply(change)) return;
  if (change.has_seek()) {
    feeds_.OnSought({topic, CursorId{change.seek().subscription()}});
    sifter_.Start(topic);
  } else if (change.put_subscription().policy().detached()) {
    feeds_.OnSought({topic, CursorId{change.put_subscription().cursor()}});
  }
}

void Shard::AfterApplying() {
  for (const TopicId topic : just_changed_) {
    feeds_.Flush(topic);
    backlogs_.Touch(topic);
    unsaved_.insert(topic);
  }
  just_changed_.clear();
  for (auto waiter = seek_waiters_.begin(); waiter != seek_waiters_.end();) {
    if (IsSeeking(waiter->first)) {
      ++waiter;
    } else {
      seek_waiters_.extract(waiter++).mapped()(0);
    }
  }
}

CapturedState Shard::Capture() {
  Archive::Changes changes{.applied_index = group_.applied_index(),
                           .state = state_,
                           .records = records_.TakeUnsaved(),
                           .replaces_all = std::exchange(restored_, false)};
  for (const TopicId topic : std::exchange(unsaved_, {})) {
    const Partition& copy = changes.partitions[topic] = partitions_.at(topic);
    if (copy.IsAbandoned()) partitions_.erase(topic);
  }
  return {.save = [this, changes = std::move(changes)](
                      Batch& batch) mutable { return archive_.Save(std::move(changes), batch); },
          .saved = [this] { records_.Saved(); }};
}

void Shard::Prepare(const wire::Image& image, NodeId source, Done done) {
  copier_.Fill(ContentsOf(image).partitions, image.state().applied_index(), source,
               std::move(done));
}

void Shard::Restore(const wire::Image& image) {
  ShardContents contents = ContentsOf(image);
  state_ = std::move(contents.state);
  partitions_ = std::move(contents.partitions);
  unsaved_.clear();
  for (const auto& [topic, partition] : partitions_) unsaved_.insert(topic);
  restored_ = true;
}

}  // namespace tidings
