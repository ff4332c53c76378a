#pragma once

#include <cstdint>

#include "broker/runtime/executor.h"
#include "broker/storage/database.h"
#include "broker/storage/frame.h"

namespace tidings {

// What a state machine has changed since its last checkpoint, copied so that it can go on working.
struct CapturedState {
  // Runs on the checkpoint's executor.
  absl::AnyInvocable<void(Batch&)> save;

  // Runs on the state machine's own, once the batch is durable. May be empty.
  Task saved{};
};

// What a Raft group replicates. Its state follows from its entries alone. All calls come on the
// group's executor.
class StateMachine {
 public:
  virtual ~StateMachine() = default;

  // Applies a committed entry, which the log holds at `at`. The result goes to whoever proposed it.
  virtual absl::StatusOr<uint64_t> Apply(const Payload& entry, LogPosition at) = 0;

  // Follows each run of Apply calls, before their results are handed over.
  virtual void AfterApplying() {}

  virtual CapturedState Capture() = 0;
};

}  // namespace tidings
