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
  cursor.state.set_first_offset(partition.state.end());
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

void DropAll(const Partition& partition, Cursor& cursor) {
  cursor.RemoveAllBelow(partition.state.end());
  cursor.state.set_acked_bytes(partition.state.end_bytes());
}

void PutSubscription(Partition& partition, const PartitionChange::PutSubscription& put) {
  const CursorId id{put.cursor()};
  Cursor& cursor =
      partition.cursors.try_emplace(id, CursorAtEnd(partition, CursorState::SUBSCRIPTION))
          .first->second;
  cursor.state.set_retention_micros(put.retention_micros());
  *cursor.state.mutable_totals() = partition.TotalsOf(cursor);
  *cursor.state.mutable_policy() = put.policy();
  cursor.CompileFilter();
  if (put.policy().detached()) DropAll(partition, cursor);
  if (put.retain_acked() && !put.policy().detached()) {
    Cursor& replay =
        partition.cursors.try_emplace(ReplayOf(id), CopyOf(cursor, CursorState::REPLAY))
            .first->second;
    replay.state.set_retention_micros(put.retention_micros());
  } else {
    partition.cursors.erase(ReplayOf(id));
  }
}

// Ends the sifting if there is nothing left for it.
void SiftFrom(Offset next, Cursor& cursor) {
  if (!cursor.state.has_unsifted()) return;
  next = cursor.acked.NextAbsent(std::max(next, cursor.state.unsifted().next()));
  cursor.state.mutable_unsifted()->set_next(next);
  if (next >= cursor.state.unsifted().end()) cursor.state.clear_unsifted();
}

// What a filter leaves out is not kept for a replay either.
uint64_t LeaveOut(Partition& partition, CursorId id, const stored::Ack& messages) {
  if (Cursor* replay = partition.Find(ReplayOf(id)))
    replay->Remove(messages, partition.state.end());
  return partition.cursors.at(id).Remove(messages, partition.state.end());
}

void FilterRecord(Partition& partition, CursorId id, const stored::Record& record,
                  absl::string_view messages) {
  Cursor& cursor = partition.cursors.at(id);
  stored::Ack left_out;
  AckBuilder builder;
  Offset offset = record.first_offset();
  for (const uint32_t size : record.sizes()) {
    if (!cursor.filter->Matches(messages.substr(0, size))) builder.Add(left_out, offset, size);
    messages.remove_prefix(size);
    ++offset;
  }
  CursorState::Totals& totals = *cursor.state.mutable_totals();
  totals.set_filtered(totals.filtered() + LeaveOut(partition, id, left_out));
  totals.set_received(totals.received() + record.sizes_size() - left_out.sizes_size());
}

void Seek(Partition& partition, const PartitionChange::Seek& seek) {
  const CursorId id{seek.subscription()};
  Cursor& cursor = partition.cursors.at(id);
  Cursor* replay = partition.Find(ReplayOf(id));
  cursor.StartEpoch();
  cursor.state.clear_unsifted();
  if (cursor.filter != nullptr) cursor.state.mutable_unsifted()->set_end(partition.state.end());
  if (seek.has_snapshot()) {
    const Cursor& snapshot = partition.cursors.at(CursorId{seek.snapshot()});
    cursor.acked = snapshot.acked;
    cursor.state.set_acked_bytes(snapshot.state.acked_bytes());
    if (replay != nullptr) replay->acked.IntersectWith(snapshot.acked);
    return SiftFrom(0, cursor);
  }
  // All that can be replayed becomes unacked now, which keeps it until FinishSeek has chosen.
  for (const Cursor* retained : {replay, partition.Find(kTopicReplay)}) {
    if (retained != nullptr) cursor.acked.IntersectWith(retained->acked);
  }
  cursor.state.mutable_pending_seek()->set_micros(seek.micros());
  cursor.state.mutable_pending_seek()->set_end(partition.state.end());
}

}  // namespace

stored::Record Partition::Apply(const stored::Publish& publish, absl::string_view entry) {
  stored::Record record;
  record.set_first_offset(state.end());
  record.set_bytes_before(state.end_bytes());
  // Times never decrease, so that a time can be found by bisection.
  record.set_publish_micros(std::max(publish.micros(), state.last_publish_micros()));
  *record.mutable_sizes() = publish.sizes();
  record.set_key(publish.key());

  state.set_end(state.end() + publish.sizes_size());
  state.set_end_bytes(
      std::accumulate(publish.sizes().begin(), publish.sizes().end(), state.end_bytes()));
  state.set_last_publish_micros(record.publish_micros());
  if (!state.has_selective_cursor()) return record;
  entry.remove_prefix(entry.size() - (state.end_bytes() - record.bytes_before()));
  for (auto& [id, cursor] : cursors) {
    if (cursor.policy().detached()) {
      DropAll(*this, cursor);
    } else if (cursor.filter != nullptr) {
      FilterRecord(*this, id, record, entry);
    }
  }
  return record;
}

bool Partition::Apply(const stored::Ack& ack) {
  Cursor* cursor = Find(CursorId{ack.cursor()});
  if (cursor == nullptr || cursor->is_seeking()) return false;
  if (ack.has_epoch() && ack.epoch() != cursor->state.epoch()) return false;
  const uint64_t removed = cursor->Remove(ack, state.end());
  CursorState::Totals& totals = *cursor->state.mutable_totals();
  if (ack.dead_lettered()) {
    totals.set_dead_lettered(totals.dead_lettered() + removed);
  } else if (ack.has_epoch()) {
    totals.set_acked(totals.acked() + removed);
  } else {
    totals.set_expired(totals.expired() + removed);
  }
  return true;
}

bool Partition::Apply(const stored::LeaseChanges& changes) {
  Cursor* cursor = Find(CursorId{changes.cursor()});
  if (cursor == nullptr || changes.epoch() != cursor->state.epoch()) return false;
  cursor->Apply(changes);
  return true;
}

void Partition::Apply(const stored::Skip& skip) {
  Cursor* cursor = Find(CursorId{skip.cursor()});
  if (cursor == nullptr || cursor->is_seeking()) return;
  if (cursor->is_subscription() && cursor->acked.end() > skip.offset()) return;
  CursorState::Totals& totals = *cursor->state.mutable_totals();
  totals.set_expired(totals.expired() + cursor->RemoveAllBelow(skip.offset()));
  cursor->state.set_acked_bytes(skip.bytes_before());
}

bool Partition::Apply(const stored::Sift& sift) {
  const CursorId id{sift.left_out().cursor()};
  Cursor* cursor = Find(id);
  if (cursor == nullptr || cursor->state.epoch() != sift.left_out().epoch()) return false;
  LeaveOut(*this, id, sift.left_out());
  SiftFrom(sift.next(), *cursor);
  if (sift.skips_unreadable()) cursor->state.set_has_doubtful(true);
  return true;
}

void Partition::Apply(const stored::FinishSeek& seek) {
  Cursor* cursor = Find(CursorId{seek.cursor()});
  if (cursor == nullptr || !cursor->state.has_pending_seek() ||
      cursor->state.epoch() != seek.epoch())
    return;
  cursor->acked.AddAllBelow(seek.offset());
  cursor->state.set_acked_bytes(cursor->state.acked_bytes() + seek.added_bytes());
  cursor->state.clear_pending_seek();
  if (Cursor* replay = Find(ReplayOf(CursorId{seek.cursor()})))
    replay->acked.IntersectWith(cursor->acked);
  SiftFrom(0, *cursor);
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
  state.set_has_selective_cursor(
      std::ranges::any_of(cursors, [](const auto& item) { return item.second.is_selective(); }));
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

CursorState::Totals Partition::TotalsOf(const Cursor& cursor) const {
  CursorState::Totals totals = cursor.state.totals();
  if (!cursor.is_selective()) totals.set_received(state.end() - cursor.state.first_offset());
  return totals;
}

uint64_t Partition::RetainedAckedMessages(CursorId id) const {
  const Cursor* replay = Find(ReplayOf(id));
  if (replay == nullptr) return 0;
  // The two expire by separate entries, so the replay's can be a moment ahead.
  const uint64_t acked = cursors.at(id).acked.size();
  return acked - std::min(acked, replay->acked.size());
}

OffsetSet Partition::Unneeded() const {
  OffsetSet unneeded(state.end());
  for (const auto& [id, cursor] : cursors) unneeded.IntersectWith(cursor.acked);
  return unneeded;
}

}  // namespace tidings
