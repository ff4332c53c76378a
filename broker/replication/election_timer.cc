#include "broker/replication/election_timer.h"

#include <algorithm>

#include "broker/replication/raft_core.h"

namespace tidings {
namespace {

// The others need a moment to notice that the leader is gone, or they refuse their votes.
constexpr absl::Duration kFirstTurn = absl::Milliseconds(10);
constexpr absl::Duration kTurn = absl::Milliseconds(100);
constexpr absl::Duration kElection = absl::Milliseconds(300);
constexpr int kMostDoublings = 4;

}  // namespace

void ElectionTimer::OnLeaderHeard(absl::Duration now) {
  heard_at_ = now;
  due_.reset();
  terms_without_leader_ = 0;
}

void ElectionTimer::OnNewTerm(absl::Duration now) {
  // Longer each time, in case the disks are slow.
  const absl::Duration wait = kElection * (1 << std::min(terms_without_leader_++, kMostDoublings));
  due_ = now + wait + Jitter(wait / 2);
}

void ElectionTimer::OnLeaderLost(int rank, absl::Duration now) {
  due_ = now + kFirstTurn + rank * kTurn + Jitter(kFirstTurn);
}

bool ElectionTimer::IsLeaderOverdue(absl::Duration now) const {
  return !due_ && now - heard_at_ >= kLeaderSilence;
}

bool ElectionTimer::TakeTurn(absl::Duration now) {
  if (!due_ || now < *due_) return false;
  due_ = now + kTurn + Jitter(2 * kTurn);
  return true;
}

absl::Duration ElectionTimer::Jitter(absl::Duration most) {
  return most * (random_() % 1024) / 1024;
}

}  // namespace tidings
