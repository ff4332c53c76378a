#pragma once

#include <deque>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "broker/runtime/executor.h"

namespace tidings {

// Runs any number of executors on the caller's thread, interleaved as a seed decides, on a clock
// that moves only when it is told to or nothing is ready. Not thread-safe.
class Scheduler {
 public:
  // What the executors of one process share.
  struct Process {
    absl::Duration started_at;
    absl::Duration clock_error{};
    absl::Duration paused_until{};  // Infinite once it is dead.
  };

  Scheduler(uint64_t seed, absl::Time now) : random_(seed), started_(now) {}

  // Without a process, it has the true time and never stalls.
  Executor& AddExecutor(const Process* process = nullptr);
  // Drops its executors and their tasks. Not from inside a task.
  void Remove(const Process& process);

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
    Queue(Scheduler& scheduler, const Process* process) : scheduler(scheduler), process(process) {}
    void Post(Task task) override { ready.push_back(std::move(task)); }
    void PostAfter(absl::Duration delay, Task task) override {
      scheduler.timers_.emplace(scheduler.uptime_ + delay, Timer{this, std::move(task)});
    }
    absl::Time Now() const override;
    absl::Duration Uptime() const override;
    absl::Duration FreeFrom() const;

    Scheduler& scheduler;
    const Process* const process;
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
  std::vector<std::unique_ptr<Queue>> queues_;
  std::vector<Queue*> runnable_;
  std::multimap<absl::Duration, Timer> timers_;
  int running_ = 0;
};

}  // namespace tidings
