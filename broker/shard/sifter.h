#pragma once

#include <set>

#include "broker/feed/delivery.h"
#include "broker/partition/partition_rows.h"
#include "broker/replication/raft_group.h"
#include "broker/shard/record_store.h"

namespace tidings {

// Finishes a seek on a subscription with a filter: it reads what the seek brought back, a step at a
// time, and proposes entries that leave out what does not match. The next leader goes on from
// there. Not thread-safe: the shard's loop owns it.
class Sifter {
 public:
  Sifter(RaftGroup& group, const Partitions& partitions, RecordStore& records)
      : group_(group), partitions_(partitions), records_(records) {}

  // Starts on each subscription that needs it, if this broker leads.
  void Start(TopicId topic);

 private:
  // Null unless it has to be sifted now.
  const Cursor* FindUnsifted(FeedKey key) const;
  void Step(FeedKey key);
  void Propose(FeedKey key, std::optional<Offset> unreadable);

  RaftGroup& group_;
  const Partitions& partitions_;
  RecordStore& records_;
  std::set<FeedKey> running_;
};

}  // namespace tidings
