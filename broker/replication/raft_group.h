#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "broker/replication/raft_core.h"
#include "broker/replication/state_machine.h"
#include "broker/runtime/executor.h"
#include "broker/storage/log_recovery.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/volume.h"

namespace tidings {

// One Raft group on this broker: it takes proposals through Raft into the log, and applies them to
// a state machine once they are committed. Not thread-safe: its executor owns it.
class RaftGroup {
 public:
  struct Checkpoint {
    CapturedState state;

    // The oldest stored entry that `state` does not include.
    std::optional<LogPosition> first_unapplied;
  };

  RaftGroup(GroupId id, Executor& executor, LogWriter& log, StateMachine& machine)
      : id_(id), executor_(executor), log_(log), machine_(machine) {}

  // Goes on from the group's checkpoint, which the state machine has loaded, and applies what the
  // log holds beyond it. Call it before the executor runs.
  absl::Status Recover(Volume& volume, const RecoveredLog& log);

  // `reply`, unless null, gets the state machine's result once the entry is committed, and so
  // durable.
  void Propose(Payload entry, Reply<uint64_t> reply);

  Checkpoint Capture();

  Executor& executor() const { return executor_; }

 private:
  struct Entry {
    Payload payload;
    Reply<uint64_t> reply{};
    uint64_t term = 0;
    std::optional<LogPosition> stored_at{};
  };

  absl::Status Replay(const StoredFrame& stored);
  void SubmitProposals();
  void OnStored(uint64_t first_index, const std::vector<LogPosition>& positions);
  void ApplyCommitted();

  const GroupId id_;
  Executor& executor_;
  LogWriter& log_;
  StateMachine& machine_;

  std::optional<RaftCore> core_;
  stored::GroupState state_;
  std::vector<Entry> proposals_;
  std::deque<Entry> unapplied_;  // From the applied index + 1.
};

}  // namespace tidings
