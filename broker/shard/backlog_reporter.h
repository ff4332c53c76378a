#pragma once

#include <optional>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "broker/feed/delivery.h"
#include "broker/partition/partition_rows.h"
#include "broker/replication/raft_group.h"
#include "broker/runtime/executor.h"
#include "broker/shard/feeds.h"
#include "broker/shard/record_store.h"

namespace tidings {

// Called on the shard's loop.
class BacklogListener {
 public:
  virtual ~BacklogListener() = default;

  virtual void OnReport(GroupId shard, const wire::BacklogReport& report) = 0;
};

// Works out subscriptions' backlogs in one shard, and reports those that change, for as
// long as this broker surely leads it.
// Not thread-safe: the shard's loop owns it.
class BacklogReporter {
 public:
  BacklogReporter(const RaftGroup& group, const Partitions& partitions, RecordStore& records,
                  const Feeds& feeds, BacklogListener& listener)
      : group_(group),
        loop_(group.executor()),
        partitions_(partitions),
        records_(records),
        feeds_(feeds),
        listener_(listener) {}

  // Reports every backlog again.
  void StartAfresh();
  // Sends what is new, or else word that the figures still hold.
  void Flush();

  // The backlogs of the topic's subscriptions may have changed.
  void Touch(TopicId topic);
  void Forget(CursorId subscription);

  // UNAVAILABLE during a seek. May reply inside the call.
  void Measure(FeedKey key, Reply<Backlog> reply);

 private:
  struct Reported {
    std::optional<Backlog> backlog;
    RecordStore::Stamp oldest;  // Spares the index while the same record is the oldest.
    bool measuring = false;
  };

  const Cursor* Find(FeedKey key) const {
    return FindCursor(partitions_, key.topic, key.subscription);
  }
  // All but its age.
  Backlog Count(FeedKey key, const Cursor& cursor) const;
  void ReportTouched();
  void Report(FeedKey key);
  void AddRow(CursorId subscription, const std::optional<Backlog>& backlog);
  void FlushSoon();

  const RaftGroup& group_;
  Executor& loop_;
  const Partitions& partitions_;
  RecordStore& records_;
  const Feeds& feeds_;
  BacklogListener& listener_;
  absl::btree_set<TopicId> touched_;
  absl::flat_hash_map<CursorId, Reported> reported_;
  wire::BacklogReport unsent_;
  uint64_t sent_ = 0;
  uint64_t fresh_starts_ = 0;
  bool flush_posted_ = false;
};

}  // namespace tidings
