#pragma once

#include <deque>
#include <map>
#include <random>

#include "broker/runtime/executor.h"

namespace tidings {

// Runs any number of executors on the caller's thread, interleaved as a seed decides, on a clock
// that moves only when it is told to or nothing is ready. Not thread-safe.
class Scheduler {
 public:
  Scheduler(uint64_t seed, absl::Time now) : random_(seed), started_(now) {}

  Executor& AddExecutor() { return queues_.emplace_back(*this); }

  // Runs one task, waiting for a timer if it must. False if none is due by the uptime `limit`.
  bool Step(absl::Duration limit);

  // Inside a task that waits for the disk, lets the other executors run a few of theirs.
  void Yield();

  // Lets time pass as on a suspended machine: timers are late, and then run once.
  void Skip(absl::Duration duration) { uptime_ += duration; }
  void MoveWallClock(absl::Duration by) { started_ += by; }

  absl::Time now() const { return started_ + uptime_; }
  absl::Duration uptime() const { return uptime_; }

 private:
  struct Queue final : Executor {
    explicit Queue(Scheduler& scheduler) : scheduler(scheduler) {}

    void Post(Task task) override { ready.push_back(std::move(task)); }
    void PostAfter(absl::Duration delay, Task task) override {
      scheduler.timers_.emplace(Uptime() + delay, Timer{this, std::move(task)});
    }
    absl::Time Now() const override { return scheduler.now(); }
    absl::Duration Uptime() const override { return scheduler.uptime(); }

    Scheduler& scheduler;
    std::deque<Task> ready;
    absl::Duration stalled_until;
    bool running = false;
  };

  struct Timer {
    Queue* queue;
    Task task;
  };

  // False if no task can run now.
  bool RunOne();

  std::mt19937_64 random_;
  absl::Time started_;
  absl::Duration uptime_;
  std::deque<Queue> queues_;
  std::multimap<absl::Duration, Timer> timers_;
};

}  // namespace tidings
