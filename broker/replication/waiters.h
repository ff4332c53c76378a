#pragma once

#include <deque>
#include <map>
#include <vector>

#include "broker/runtime/executor.h"

namespace tidings {

// The calls that wait for a group's entries to be applied. Times are uptimes. Not thread-safe.
class Waiters {
 public:
  // `reply` gets the result of the entry with this index and term. It is declined if another is
  // committed in its place, which is the only proof that it never will be.
  void AddProposal(uint64_t index, uint64_t term, Reply<uint64_t> reply);
  void AddReader(uint64_t index, absl::Duration now, Done done);

  void OnApplied(uint64_t index, uint64_t term, absl::StatusOr<uint64_t> result);
  // Hands over what OnApplied has decided, and wakes the readers.
  void Answer(uint64_t applied);

  // Gives up on those that have waited too long for a leader.
  void Tick(bool is_leader, absl::Duration now);
  void AbandonProposals();

 private:
  struct Proposal {
    uint64_t index;
    uint64_t term;
    Reply<uint64_t> reply;
  };
  struct Reader {
    absl::Duration since;
    Done done;
  };

  std::deque<Proposal> proposals_;
  std::vector<std::pair<Reply<uint64_t>, absl::StatusOr<uint64_t>>> decided_;
  std::multimap<uint64_t, Reader> readers_;
  absl::Duration last_led_;
};

}  // namespace tidings
