#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "broker/storage/storage.pb.h"

struct raft;
struct raft_event;

namespace tidings {

// libraft's I/O-free core, for a group whose one voter is this member. It decides terms and what is
// committed, and never sees a payload. Its source file alone includes raft.h. Not thread-safe.
class RaftCore {
 public:
  // `state` is the checkpoint with any later vote, and `tail_terms` has the term of each stored
  // entry after it.
  RaftCore(uint64_t member, const stored::GroupState& state,
           const std::vector<uint64_t>& tail_terms, absl::Duration now);
  ~RaftCore();

  // Adds `count` entries in the current term. The caller stores them.
  absl::Status Submit(size_t count, absl::Duration now);

  // The entries up to `index` are synced.
  void Persisted(uint64_t index, absl::Duration now);

  // A durable checkpoint replaces the entries up to its applied index.
  void Checkpointed(const stored::GroupState& state, absl::Duration now);

  uint64_t term() const;
  uint64_t vote() const;
  uint64_t commit_index() const;

 private:
  int Step(raft_event& event, absl::Duration now);

  const std::unique_ptr<raft> raft_;
  uint64_t checkpoint_index_;
};

}  // namespace tidings
