#pragma once

#include <cstdint>

#include "broker/peers/peers.pb.h"
#include "broker/runtime/executor.h"
#include "broker/storage/database.h"
#include "broker/storage/frame.h"

namespace tidings {

// What a state machine has changed since its last checkpoint, copied so that it can go on working.
struct CapturedState {
  // Runs on the checkpoint's executor.
  absl::AnyInvocable<absl::Status(Batch&)> save;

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

  // While it leads, it has applied all that earlier leaders committed, and takes proposals.
  virtual void OnLeading(bool leading) = 0;
  virtual void Tick() = 0;

  virtual CapturedState Capture() = 0;
  // The start of the keys of its rows, which make up an image.
  virtual std::string RowPrefix() const = 0;
  // Gets from `source` whatever the image's rows refer to. `done` may come on any thread.
  virtual void Prepare(const wire::Image& /*image*/, NodeId /*source*/, Done done) {
    done(absl::OkStatus());
  }
  // Whether Prepare has left anything that Restore has not taken up.
  virtual bool IsPrepared() const { return false; }
  // Replaces its state. The next Capture includes all of that.
  virtual void Restore(const wire::Image& image) = 0;
};

}  // namespace tidings
