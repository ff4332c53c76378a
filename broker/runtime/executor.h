#pragma once

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tidings {

using Task = absl::AnyInvocable<void()>;

// How work that finishes later hands over its outcome. Called once, unless the broker stops first.
using Done = absl::AnyInvocable<void(absl::Status)>;
template <typename T>
using Reply = absl::AnyInvocable<void(absl::StatusOr<T>)>;

// Runs tasks one at a time, and tells the time. The broker's core has no other source of threads or
// clocks, so a simulation can drive it. Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Tasks run in the order that they were posted, and never inside this call.
  virtual void Post(Task task) = 0;
  virtual void PostAfter(absl::Duration delay, Task task) = 0;

  // The wall clock, which can jump.
  virtual absl::Time Now() const = 0;

  // A clock for deadlines, which cannot.
  virtual absl::Duration Uptime() const = 0;
};

// For work whose result means nothing.
inline Reply<uint64_t> StatusTo(Done done) {
  return [done = std::move(done)](const auto& result) mutable { done(result.status()); };
}

// A callback for any thread, which passes its one argument to `callback` on the executor.
template <typename Callback>
auto ReplyOn(Executor& executor, Callback callback) {
  return [&executor, callback = std::move(callback)](auto outcome) mutable {
    executor.Post([callback = std::move(callback), outcome = std::move(outcome)]() mutable {
      callback(std::move(outcome));
    });
  };
}

}  // namespace tidings
