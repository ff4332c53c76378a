#pragma once

#include <optional>
#include <vector>

#include "broker/replication/raft_group.h"
#include "broker/runtime/executor.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/record_index.h"

namespace tidings {

// Saves what all groups have changed in one atomic write, with the place in the log from which a
// restart goes on. It bounds the time that a restart takes, and no confirmation waits for it.
// Its executor owns it, and may block on the disk.
class Checkpointer {
 public:
  // Work on what is durable. It runs after each checkpoint, and a few times a second.
  using Upkeep = absl::AnyInvocable<absl::Status(LogPosition replay_start)>;

  Checkpointer(Executor& executor, const LogWriter& log, RecordIndex& index,
               DiskFailureHandler on_failure)
      : executor_(executor), log_(log), index_(index), on_failure_(std::move(on_failure)) {}

  // Where the last checkpoint says to start reading the log.
  absl::StatusOr<LogPosition> Load();

  void Start(std::vector<RaftGroup*> groups, Upkeep upkeep);

  // Takes a checkpoint without waiting for one to be due. Thread-safe.
  void Request(Task done = nullptr);

  // Takes a checkpoint, and replies on its own executor with the group's part of it. Thread-safe.
  void RequestImage(GroupId group, std::string row_prefix, Reply<wire::Image> reply);

 private:
  void Tick();
  bool IsDue() const;
  void Begin();
  void Finish();
  bool Succeeded(const absl::Status& status);

  Executor& executor_;
  const LogWriter& log_;
  RecordIndex& index_;
  const DiskFailureHandler on_failure_;
  std::vector<RaftGroup*> groups_;
  Upkeep upkeep_;

  struct Round {
    LogPosition replay_start;
    std::vector<Task> waiters;
    std::vector<std::pair<RaftGroup*, CapturedState>> captured{};
  };

  LogPosition replay_start_;
  absl::Duration last_finished_;
  std::optional<Round> round_;
  std::vector<Task> waiters_;  // For the round after this one.
  bool failed_ = false;
};

}  // namespace tidings
