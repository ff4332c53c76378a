#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "broker/runtime/executor.h"

namespace tidings {

// Waits for several pieces of work, on any threads. `done` gets the first error, or OK, on the
// thread of the last to finish.
class Join {
 public:
  explicit Join(Done done) : state_(std::make_shared<State>(std::move(done))) {}
  Join(const Join&) = delete;
  Join& operator=(const Join&) = delete;

  // No more pieces can be added, so `done` may now be called.
  ~Join() { state_->Finish(absl::OkStatus()); }

  // The callback for one more piece.
  Done Add() {
    std::lock_guard lock(state_->mutex);
    ++state_->unfinished;
    return [state = state_](const absl::Status& status) { state->Finish(status); };
  }

 private:
  struct State {
    explicit State(Done done) : done(std::move(done)) {}

    void Finish(const absl::Status& piece) {
      {
        std::lock_guard lock(mutex);
        status.Update(piece);
        if (--unfinished > 0) return;
      }
      done(status);
    }

    Done done;
    std::mutex mutex;
    int unfinished = 1;
    absl::Status status;
  };

  std::shared_ptr<State> state_;
};

}  // namespace tidings
