#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "broker/replication/raft_log.h"
#include "broker/storage/log_writer.h"

namespace tidings {

// Writes a group's tail to the log, and notes in each entry where it went.
// Not thread-safe: the group's executor owns it.
class TailWriter {
 public:
  // Told that the entries up to an index are synced. It hears nothing of those that were replaced.
  using Listener = std::function<void(uint64_t index)>;

  TailWriter(GroupId group, Executor& executor, LogWriter& log, RaftLog& tail, Listener listener)
      : group_(group),
        executor_(executor),
        log_(log),
        tail_(tail),
        listener_(std::move(listener)) {}

  void WriteNew();

  // Call it at each tick. A restart reads the log from the oldest entry that is not applied, so a
  // group without a majority would keep all that the other groups write after it.
  void CopyIfStuck(uint64_t applied_index);

  size_t unsynced_bytes() const { return unsynced_bytes_; }
  absl::Duration OldestWriteAge() const;

 private:
  void WriteFrom(uint64_t first, bool is_copy);
  void OnSynced(uint64_t first, uint64_t write, const std::vector<LogPosition>& positions);

  const GroupId group_;
  Executor& executor_;
  LogWriter& log_;
  RaftLog& tail_;
  const Listener listener_;

  uint64_t last_write_ = 0;
  std::deque<absl::Duration> started_at_;  // Of the writes in hand.
  size_t unsynced_bytes_ = 0;
  uint64_t applied_at_tick_ = 0;
  absl::Duration copied_at_;
  absl::Duration between_copies_;
};

}  // namespace tidings
