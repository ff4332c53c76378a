#pragma once

#include <cstdint>
#include <map>

#include "broker/partition/cursor.h"
#include "broker/partition/offset_set.h"
#include "broker/partition/partition.pb.h"
#include "broker/storage/ids.h"
#include "broker/storage/storage.pb.h"

namespace tidings {

// Message ids count in steps of this, so that each partition of a topic has its own.
inline constexpr uint64_t kMessageIdStep = 256;

// The replicated state of one part of a topic: how many messages it has had, and who still needs
// which. It holds no messages, reads no clock and touches no disk. Copying it is cheap.
struct Partition {
  stored::PartitionState state;
  std::map<CursorId, Cursor> cursors;

  // Returns the new record, without its place in the log. The messages end `entry`.
  stored::Record Apply(const stored::Publish& publish, absl::string_view entry);

  // These three are false if a seek has made the entry void.
  bool Apply(const stored::Ack& ack);
  bool Apply(const stored::LeaseChanges& changes);
  bool Apply(const stored::Sift& sift);
  void Apply(const stored::Skip& skip);
  void Apply(const stored::FinishSeek& seek);

  // False if it has been applied before.
  bool Apply(const stored::PartitionChange& change);
  // The same, whatever its id.
  void Perform(const stored::PartitionChange& change);

  // Null if there is none.
  Cursor* Find(CursorId id);
  const Cursor* Find(CursorId id) const;

  uint64_t UnackedMessages(const Cursor& cursor) const { return state.end() - cursor.acked.size(); }
  uint64_t UnackedBytes(const Cursor& cursor) const;

  // These two are for a subscription.
  stored::CursorState::Totals TotalsOf(const Cursor& cursor) const;
  uint64_t RetainedAckedMessages(CursorId id) const;
  uint64_t MessageId(Offset offset) const {
    return state.first_message_id() + offset * kMessageIdStep;
  }

  // The messages that no cursor keeps. No entry ever takes one out of this set.
  OffsetSet Unneeded() const;

  // Nothing can use it again.
  bool IsAbandoned() const { return state.topic_deleted() && cursors.empty(); }
  // An abandoned partition that needs none of the records which any copy of it may have had.
  static Partition Void();
};

}  // namespace tidings
