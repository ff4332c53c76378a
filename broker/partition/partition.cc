#include "broker/partition/partition.h"

#include <algorithm>
#include <numeric>

#include "broker/partition/entry.h"
#include "common/check.h"

namespace tidings {
namespace {

using stored::CursorState;
using stored::PartitionChange;

constexpr CursorId kTopicReplay{0};

CursorId ReplayOf(CursorId subscription) { return CursorId{Raw(subscription) | uint64_t{1} << 63}; }

Cursor CursorAtEnd(const Partition& partition, CursorState::Kind kind) {
  Cursor cursor{{}, OffsetSet(partition.state.end())};
  cursor.state.set_kind(kind);
  cursor.state.set_acked_bytes(partition.state.end_bytes());
  return cursor;
}

Cursor CopyOf(const Cursor& source, CursorState::Kind kind) {
  Cursor cursor{{}, source.acked};
  cursor.state.set_kind(kind);
  cursor.state.set_acked_bytes(source.state.acked_bytes());
  return cursor;
}

void SetTopicRetention(Partition& partition, int64_t micros) {
  partition.state.set_topic_retention_micros(micros);
  if (micros == 0) {
    partition.cursors.erase(kTopicReplay);
  } else {
    partition.cursors.try_emplace(kTopicReplay, CursorAtEnd(partition, CursorState::REPLAY));
  }
}

void PutSubscription(Partition& partition, const PartitionChange::PutSubscription& put) {
  const CursorId id{put.cursor()};
  Cursor& cursor =
      partition.cursors.try_emplace(id, CursorAtEnd(partition, CursorState::SUBSCRIPTION))
          .first->second;
  cursor.state.set_retention_micros(put.retention_micros());
  if (put.retain_acked()) {
    Cursor& replay =
        partition.cursors.try_emplace(ReplayOf(id), CopyOf(cursor, CursorState::REPLAY))
            .first->second;
    replay.state.set_retention_micros(put.retention_micros());
  } else {
    partition.cursors.erase(ReplayOf(id));
  }
}

void Seek(Partition& partition, const PartitionChange::Seek& seek) {
  const CursorId id{seek.subscription()};
  Cursor& cursor = partition.cursors.at(id);
  Cursor* replay = partition.Find(ReplayOf(id));
  cursor.state.set_epoch(cursor.state.epoch() + 1);
  if (seek.has_snapshot()) {
    const Cursor& snapshot = partition.cursors.at(CursorId{seek.snapshot()});
    cursor.acked = snapshot.acked;
    cursor.state.set_acked_bytes(snapshot.state.acked_bytes());
    if (replay != nullptr) replay->acked.IntersectWith(snapshot.acked);
    return;
  }
  // All that can be replayed becomes unacked now, which keeps it until FinishSeek has chosen.
  for (const Cursor* retained : {replay, partition.Find(kTopicReplay)}) {
    if (retained != nullptr) cursor.acked.IntersectWith(retained->acked);
  }
  cursor.state.mutable_pending_seek()->set_micros(seek.micros());
  cursor.state.mutable_pending_seek()->set_end(partition.state.end());
}

}  // namespace

stored::Record Partition::Apply(const stored::Publish& publish) {
  stored::Record record;
  record.set_first_offset(state.end());
  record.set_bytes_before(state.end_bytes());
  // Times never decrease, so that a time can be found by bisection.
  record.set_publish_micros(std::max(publish.micros(), state.last_publish_micros()));
  *record.mutable_sizes() = publish.sizes();

  state.set_end(state.end() + publish.sizes_size());
  state.set_end_bytes(
      std::accumulate(publish.sizes().begin(), publish.sizes().end(), state.end_bytes()));
  state.set_last_publish_micros(record.publish_micros());
  return record;
}

bool Partition::Apply(const stored::Ack& ack) {
  Cursor* cursor = Find(CursorId{ack.cursor()});
  if (cursor == nullptr || cursor->is_seeking()) return false;
  if (ack.has_epoch() && ack.epoch() != cursor->state.epoch()) return false;
  uint64_t bytes = cursor->state.acked_bytes();
  ForEachAcked(ack, [&](Offset offset, uint32_t size) {
    if (offset < state.end() && cursor->acked.Add(offset)) bytes += size;
  });
  cursor->state.set_acked_bytes(bytes);
  return true;
}

void Partition::Apply(const stored::Skip& skip) {
  Cursor* cursor = Find(CursorId{skip.cursor()});
  if (cursor == nullptr || cursor->is_seeking() || cursor->acked.end() > skip.offset()) return;
  cursor->acked.AddAllBelow(skip.offset());
  cursor->state.set_acked_bytes(skip.bytes_before());
}

void Partition::Apply(const stored::FinishSeek& seek) {
  Cursor* cursor = Find(CursorId{seek.cursor()});
  if (cursor == nullptr || !cursor->is_seeking() || cursor->state.epoch() != seek.epoch()) return;
  cursor->acked.AddAllBelow(seek.offset());
  cursor->state.set_acked_bytes(seek.acked_bytes());
  cursor->state.clear_pending_seek();
}

bool Partition::Apply(const PartitionChange& change) {
  if (change.id() <= state.last_change()) return false;
  state.set_last_change(change.id());
  Perform(change);
  return true;
}

// The catalog sends one change at a time to a topic, so the cursors that a change names exist.
void Partition::Perform(const PartitionChange& change) {
  switch (change.action_case()) {
    case PartitionChange::kCreateTopic:
      state.set_number(change.number());
      // Starting from the time keeps a later topic of the same name from repeating ids.
      state.set_first_message_id(change.micros() * kMessageIdStep + change.number());
      SetTopicRetention(*this, change.create_topic().retention_micros());
      break;
    case PartitionChange::kUpdateTopic:
      SetTopicRetention(*this, change.update_topic().retention_micros());
      break;
    case PartitionChange::kDeleteTopic:
      state.set_topic_deleted(true);  // Its retention stays, or backlogs could shrink at once.
      break;
    case PartitionChange::kPutSubscription:
      PutSubscription(*this, change.put_subscription());
      break;
    case PartitionChange::kCreateSnapshot:
      cursors[CursorId{change.create_snapshot().cursor()}] = CopyOf(
          cursors.at(CursorId{change.create_snapshot().subscription()}), CursorState::SNAPSHOT);
      break;
    case PartitionChange::kDeleteCursor:
      cursors.erase(CursorId{change.delete_cursor()});
      cursors.erase(ReplayOf(CursorId{change.delete_cursor()}));
      break;
    case PartitionChange::kSeek:
      Seek(*this, change.seek());
      break;
    case PartitionChange::ACTION_NOT_SET:
      CheckFailed("a change has an action", __FILE__, __LINE__);
  }
  // With no subscription or snapshot left, nothing can replay what a deleted topic retains.
  if (state.topic_deleted() && cursors.size() == 1) cursors.erase(kTopicReplay);
}

Partition Partition::Void() {
  Partition partition;
  partition.state.set_topic_deleted(true);
  partition.state.set_end(OffsetSet::kNone - 1);
  return partition;
}

Cursor* Partition::Find(CursorId id) {
  const auto it = cursors.find(id);
  return it == cursors.end() ? nullptr : &it->second;
}

const Cursor* Partition::Find(CursorId id) const { return const_cast<Partition*>(this)->Find(id); }

uint64_t Partition::UnackedBytes(const Cursor& cursor) const {
  return state.end_bytes() - cursor.state.acked_bytes();
}

OffsetSet Partition::Unneeded() const {
  OffsetSet unneeded(state.end());
  for (const auto& [id, cursor] : cursors) unneeded.IntersectWith(cursor.acked);
  return unneeded;
}

}  // namespace tidings
