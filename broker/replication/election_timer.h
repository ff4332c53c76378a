#pragma once

#include <optional>
#include <random>

#include "absl/time/time.h"

namespace tidings {

// Decides when a follower gives up on its leader and stands for election. Voters take turns by
// their `rank`, so that votes are seldom split. Times are uptimes. Not thread-safe.
class ElectionTimer {
 public:
  explicit ElectionTimer(uint64_t seed) : random_(seed) {}

  void OnLeaderHeard(absl::Duration now);
  // An election has begun, which gets the time that its syncs take.
  void OnNewTerm(absl::Duration now);
  void OnLeaderLost(int rank, absl::Duration now);

  // The leader has been silent for too long, and OnLeaderLost has not been called.
  bool IsLeaderOverdue(absl::Duration now) const;
  // When to stand, unless it has a leader.
  std::optional<absl::Duration> due() const { return due_; }
  // Whether to stand now. If so, it plans the next try.
  bool TakeTurn(absl::Duration now);

 private:
  absl::Duration Jitter(absl::Duration most);

  std::minstd_rand random_;
  absl::Duration heard_at_ = -absl::InfiniteDuration();
  std::optional<absl::Duration> due_;
  int terms_without_leader_ = 0;
};

}  // namespace tidings
