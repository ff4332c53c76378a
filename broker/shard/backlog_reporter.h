#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "broker/partition/partition_rows.h"
#include "broker/runtime/executor.h"
#include "broker/shard/delivery.h"
#include "broker/shard/record_store.h"

namespace tidings {

// Called on the shard's loop.
class BacklogListener {
 public:
  virtual ~BacklogListener() = default;

  // `backlog` is absent if it has become unknown.
  virtual void OnBacklog(CursorId subscription, uint32_t partition,
                         const std::optional<Backlog>& backlog) = 0;
};

// Works out subscriptions' backlogs in one shard, and reports those that change.
// Not thread-safe: the shard's loop owns it.
class BacklogReporter {
 public:
  BacklogReporter(Executor& loop, const Partitions& partitions, RecordStore& records,
                  BacklogListener& listener)
      : loop_(loop), partitions_(partitions), records_(records), listener_(listener) {}

  // The backlogs of the topic's subscriptions may have changed.
  void Touch(TopicId topic);
  void Forget(CursorId subscription) { reported_.erase(subscription); }

  // UNAVAILABLE during a seek. May reply inside the call.
  void Measure(FeedKey key, Reply<Backlog> reply);

 private:
  struct Reported {
    std::optional<Backlog> backlog;
    RecordStore::Stamp oldest;  // Spares the index while the same record is the oldest.
    bool measuring = false;
  };

  const Cursor* Find(FeedKey key) const;
  void ReportTouched();
  void Report(FeedKey key, uint32_t partition);

  Executor& loop_;
  const Partitions& partitions_;
  RecordStore& records_;
  BacklogListener& listener_;
  absl::flat_hash_set<TopicId> touched_;
  absl::flat_hash_map<CursorId, Reported> reported_;
};

}  // namespace tidings
