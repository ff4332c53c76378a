#pragma once

#include <map>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "broker/peers/peers.pb.h"
#include "broker/replication/raft_log.h"
#include "broker/runtime/executor.h"

struct raft;
struct raft_event;
struct raft_message;
struct raft_update;

namespace tidings {

// A leader steps down, and its followers look for another, once they have not heard each other for
// this long.
inline constexpr absl::Duration kLeaderSilence = absl::Milliseconds(800);

struct RaftPacket {
  wire::RaftMessage message;
  std::vector<Payload> payloads{};
};

// libraft's I/O-free core, with the guards that it needs. It decides terms, votes and what is
// committed. The caller stores the vote and what is added to the log, and then sends the packets.
// Its source file alone includes raft.h. Not thread-safe.
class RaftCore {
 public:
  // What a leader knows of another member.
  struct Follower {
    uint64_t match = 0;
    // The uptime at which we sent the latest message that it has answered.
    absl::Duration confirmed = -absl::InfiniteDuration();
    uint64_t told_commit = 0;
    bool damaged = false;
  };

  // All of `log` is stored. It and `clock` outlive this.
  RaftCore(MemberId self, uint64_t term, MemberId vote, RaftLog& log, const Executor& clock);
  ~RaftCore();

  void Receive(MemberId from, const wire::RaftMessage& message, absl::Span<const Payload> payloads);
  // The entries up to `index` are synced.
  void Persisted(uint64_t index);
  // Drops the applied entries up to `index` from the log.
  void Compact(uint64_t index);

  // There is no election timer in here. A follower refuses to vote until it forgets its leader.
  void ForgetLeader();
  void Campaign();

  // These are for a leader. A change of members comes alone, once the last is committed.
  void Submit(std::vector<RaftLog::Entry> entries);
  // Sends heartbeats, or steps down if a majority has been silent.
  void Tick();
  // Tells the member what is committed, and asks it to confirm this leader.
  void Ping(MemberId member);
  // `member` has the whole log.
  void Transfer(MemberId member);
  const std::map<MemberId, Follower>& followers() const { return followers_; }
  // The latest uptime at which a majority is known to have followed this leader.
  absl::Duration Confirmed() const;

  std::vector<RaftPacket> TakePackets() { return std::exchange(packets_, {}); }

  bool is_leader() const;
  bool is_transferring() const;
  // 0 if none is known.
  MemberId leader() const;
  uint64_t term() const;
  MemberId vote() const;
  uint64_t commit() const { return commit_; }
  // Every member has the entries up to here.
  uint64_t Common() const;

 private:
  void ReceiveAppend(MemberId from, const wire::RaftMessage& message,
                     absl::Span<const Payload> payloads);
  void ReceiveAppendResult(MemberId from, const wire::RaftMessage& message);
  void ReceiveVote(MemberId from, const wire::RaftMessage& message);
  void Deliver(MemberId from, raft_message& message, absl::Span<RaftLog::Entry> entries = {});

  // `entries` are those of the event, which go into the log if libraft takes them.
  void Step(raft_event& event, absl::Span<RaftLog::Entry> entries = {});
  void CommitMembers(uint64_t through);
  void UpdateFollowers();
  void Send(const raft_message& message);
  RaftPacket& AddAppend(MemberId to, uint64_t previous_index);
  RaftPacket& AddPacket(MemberId to, uint64_t term);

  const MemberId self_;
  RaftLog& log_;
  const Executor& clock_;
  const std::unique_ptr<raft> raft_;
  std::vector<RaftPacket> packets_;
  uint64_t commit_;

  std::map<MemberId, Follower> followers_;
  std::optional<absl::Duration> elected_at_;
  bool probing_ = false;

  // From the leader of `heard_term_`.
  uint64_t heard_term_ = 0;
  int64_t heard_stamp_ = 0;
  uint64_t heard_common_ = 0;
};

}  // namespace tidings
