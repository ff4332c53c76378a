#include "broker/partition/timed_work.h"

#include <algorithm>

#include "broker/partition/entry.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kMaxExpiredByAck = 100'000;

struct Position {
  Offset offset;
  uint64_t bytes_before;
};

// The end of the last stored record from before `micros` that reaches past `from`. Its offset is
// `from` if there is none.
absl::StatusOr<Position> EndOfOlder(RecordFinder& records, Offset from, Offset end,
                                    int64_t micros) {
  Position found{from, 0};
  while (found.offset < end) {
    const Offset middle = found.offset + (end - found.offset) / 2;
    ASSIGN_OR_RETURN(const stored::Record* record, records.AtOrAfter(middle));
    if (record != nullptr && record->first_offset() < end && record->publish_micros() < micros) {
      found = {EndOf(*record), BytesBefore(*record, EndOf(*record))};
    } else {
      end = middle;
    }
  }
  return found;
}

absl::Status PlanSeek(const Partition& partition, CursorId id, const Cursor& cursor,
                      RecordFinder& records, TimedWork& work) {
  const stored::CursorState::PendingSeek& seek = cursor.state.pending_seek();
  ASSIGN_OR_RETURN(const Position target,
                   EndOfOlder(records, cursor.acked.floor(), seek.end(), seek.micros()));
  ASSIGN_OR_RETURN(const uint64_t unacked_bytes,
                   UnackedBytesFrom(records, cursor.acked, target.offset, partition.state.end()));
  stored::FinishSeek& finish = *work.entries.emplace_back().mutable_finish_seek();
  finish.set_cursor(Raw(id));
  finish.set_epoch(cursor.state.epoch());
  finish.set_offset(target.offset);
  finish.set_added_bytes(static_cast<int64_t>(partition.UnackedBytes(cursor) - unacked_bytes));
  return absl::OkStatus();
}

absl::Status ExpireBelow(Position limit, CursorId id, const Cursor& cursor, RecordFinder& records,
                         stored::ShardEntry& entry) {
  if (cursor.acked.end() <= limit.offset || !cursor.is_subscription()) {
    entry.mutable_skip()->set_cursor(Raw(id));
    entry.mutable_skip()->set_offset(limit.offset);
    entry.mutable_skip()->set_bytes_before(limit.bytes_before);
    return absl::OkStatus();
  }
  // Later messages are acked, so these are the stragglers that subscribers left behind.
  stored::Ack& ack = *entry.mutable_ack();
  ack.set_cursor(Raw(id));
  AckBuilder builder;
  for (Offset offset = cursor.acked.floor();
       offset < limit.offset && ack.sizes_size() < kMaxExpiredByAck;
       offset = cursor.acked.NextAbsent(offset + 1)) {
    ASSIGN_OR_RETURN(const stored::Record* record, records.At(offset));
    builder.Add(ack, offset, record->sizes(static_cast<int>(offset - record->first_offset())));
  }
  return absl::OkStatus();
}

// Returns when the cursor's oldest message expires, or expired.
absl::StatusOr<absl::Time> PlanExpiry(const Partition& partition, CursorId id, const Cursor& cursor,
                                      RecordFinder& records, absl::Time now, TimedWork& work) {
  const absl::Duration retention = absl::Microseconds(
      std::max(cursor.state.retention_micros(), partition.state.topic_retention_micros()));
  if (partition.UnackedMessages(cursor) == 0) return now + retention;
  ASSIGN_OR_RETURN(const stored::Record* oldest, records.At(cursor.acked.floor()));
  const absl::Time due = absl::FromUnixMicros(oldest->publish_micros()) + retention;
  if (due >= now) return due;
  ASSIGN_OR_RETURN(const Position limit,
                   EndOfOlder(records, cursor.acked.floor(), partition.state.end(),
                              absl::ToUnixMicros(now - retention)));
  if (limit.offset == cursor.acked.floor()) return due;  // It is due by under a microsecond.
  stored::ShardEntry& entry = work.entries.emplace_back();
  entry.set_planned_at_change(partition.state.last_change());
  RETURN_IF_ERROR(ExpireBelow(limit, id, cursor, records, entry));
  return due;
}

}  // namespace

absl::StatusOr<uint64_t> UnackedBytesFrom(RecordFinder& records, const OffsetSet& acked,
                                          Offset from, Offset end) {
  uint64_t bytes = 0;
  for (Offset first = acked.NextAbsent(from); first < end;) {
    const Offset stop = std::min(acked.NextPresent(first), end);
    ASSIGN_OR_RETURN(const stored::Record* head, records.At(first));
    bytes -= BytesBefore(*head, first);
    ASSIGN_OR_RETURN(const stored::Record* tail, records.At(stop - 1));
    bytes += BytesBefore(*tail, stop);
    first = acked.NextAbsent(stop);
  }
  return bytes;
}

absl::StatusOr<TimedWork> PlanTimedWork(const Partition& partition, RecordFinder& records,
                                        absl::Time now) {
  TimedWork work;
  for (const auto& [id, cursor] : partition.cursors) {
    if (cursor.is_seeking()) {
      if (cursor.state.has_pending_seek()) {
        RETURN_IF_ERROR(PlanSeek(partition, id, cursor, records, work));
      }
      work.next_due = now;
    } else if (cursor.state.kind() != stored::CursorState::SNAPSHOT) {
      ASSIGN_OR_RETURN(const absl::Time due, PlanExpiry(partition, id, cursor, records, now, work));
      work.next_due = std::min(work.next_due, due);
    }
  }
  return work;
}

}  // namespace tidings
