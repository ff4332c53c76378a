#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "broker/cluster/cluster_view.h"
#include "broker/peers/links.h"
#include "broker/replication/election_timer.h"
#include "broker/replication/raft_core.h"
#include "broker/replication/state_machine.h"
#include "broker/replication/tail_budget.h"
#include "broker/replication/tail_writer.h"
#include "broker/replication/waiters.h"
#include "broker/storage/log_recovery.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/volume.h"

namespace tidings {

class Checkpointer;

// One Raft group on this broker, which may or may not have a replica of it. It takes proposals
// through Raft into the logs, and applies them to a state machine once they are committed.
// Not thread-safe: its executor owns it.
class RaftGroup {
 public:
  // What all groups share.
  struct Parts {
    LogWriter& log;
    Checkpointer& checkpointer;
    Links& links;
    ClusterView& view;
    TailBudget& tails;
  };
  struct Checkpoint {
    CapturedState state;
    // The oldest stored entry that `state` does not include.
    std::optional<LogPosition> first_unapplied;
  };

  RaftGroup(GroupId id, Executor& executor, const Parts& parts, StateMachine& machine);

  // Reads the group's checkpoint, which the state machine has loaded, and the log after it. Start
  // or TakeOver follows. Call them before the executor runs.
  absl::Status Recover(Volume& volume, const RecoveredLog& log, const stored::Members& founders);
  void Start();
  // For a cluster that is founded after Start.
  void Found(const stored::Members& founders);

  void OnPacket(MemberId from, const wire::RaftMessage& message, std::vector<Payload> payloads);
  void OnPeerClosed(NodeId node);
  void Tick();

  // `reply`, unless null, gets the state machine's result once a majority has synced the entry.
  // These two are declined unless it leads.
  void Propose(Payload entry, Reply<uint64_t> reply);
  // Once a majority has confirmed that it still leads, replies with an index that includes all that
  // was committed before this call.
  void ConfirmLead(Reply<uint64_t> reply);
  void AwaitApplied(uint64_t index, Done done);

  // These two are for a leader, and one whose last change of members is applied.
  void ChangeMembers(const stored::Members& members);
  // Stops leading at once, and begins again if the member does not take over.
  void HandOver(MemberId member);

  // Replaces the replica with an image of a later state, or with an empty image drops it.
  void Install(wire::Image image, Task done);
  // Applies all that it has, committed or not, and makes this broker the only member.
  void TakeOver(Task done);
  // Stores a sound copy of a damaged entry.
  void FillHole(uint64_t index, uint64_t term, Payload payload, Task done);
  // A leader that has asked this broker to fetch an image, since the last call.
  std::optional<NodeId> TakeRefillSource() { return std::exchange(refill_source_, std::nullopt); }

  Checkpoint Capture();

  GroupId id() const { return id_; }
  Executor& executor() const { return executor_; }
  StateMachine& machine() const { return machine_; }
  const RaftLog& tail() const { return tail_; }
  uint64_t term() const { return state_.term(); }
  // 0 without a replica.
  uint64_t applied_index() const { return state_.applied_index(); }
  bool is_installing() const { return installing_; }
  // It may not lead yet, or be handing over.
  bool is_elected() const { return core_ && core_->is_leader(); }
  bool leads() const { return leads_; }
  // It leads, and a majority has said so lately.
  bool IsCurrent() const;
  // For a leader.
  wire::Lead Describe() const;
  uint64_t MatchOf(MemberId member) const;
  absl::Duration OldestWriteAge() const { return writer_.OldestWriteAge(); }
  absl::Duration SinceFailedHandover() const { return executor_.Uptime() - handover_failed_at_; }
  // Those to whose disks a new entry goes: not one that is silent, or needs an image.
  using Voters = absl::InlinedVector<MemberId, 4>;
  Voters StoringVoters() const;

 private:
  struct Handover {
    MemberId member;
    absl::Duration deadline;
    bool asked = false;
  };
  struct Confirmation {
    absl::Duration asked_at;
    uint64_t index;
    Reply<uint64_t> reply;
  };

  void StartCore();
  void Rebase(const stored::GroupState& base, bool keeps_tail, Task restore, Task done);
  void SubmitSoon();
  void SubmitProposals();

  // Does all that the core's last steps call for.
  void Advance();
  void StoreVote();
  void OnStored(uint64_t index);
  void ApplyThrough(uint64_t last);
  void FollowRole();
  void SetLeading(bool leading);
  void AnswerConfirmations();
  void TrimTail();
  void SendPackets();

  void LoseLeader();
  void SetElectionAlarm();

  const GroupId id_;
  Executor& executor_;
  const Parts parts_;
  StateMachine& machine_;

  stored::GroupState state_;
  RaftLog tail_;
  std::optional<RaftCore> core_;  // Absent without a replica, and during an install.
  bool installing_ = false;
  std::optional<NodeId> refill_source_;

  TailWriter writer_;
  int unstored_votes_ = 0;
  size_t counted_tail_bytes_ = 0;

  ElectionTimer election_;
  std::optional<absl::Duration> election_alarm_;

  std::deque<std::pair<Payload, Reply<uint64_t>>> proposals_;
  bool submit_posted_ = false;
  Waiters waiters_;

  // Of a leader.
  bool leads_ = false;
  uint64_t reign_ = 0;
  std::optional<Handover> handover_;
  absl::Duration handover_failed_at_ = -absl::InfiniteDuration();
  std::deque<Confirmation> confirmations_;
  bool ping_posted_ = false;
  std::deque<uint64_t> recent_commits_;  // One for each tick.
};

}  // namespace tidings
