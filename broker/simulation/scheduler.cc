#include "broker/simulation/scheduler.h"

#include <algorithm>
#include <vector>

#include "common/check.h"

namespace tidings {
namespace {

constexpr absl::Duration kTaskTime = absl::Microseconds(10);
constexpr int kMostTasksPerYield = 12;

// Now and then a thread falls far behind the others, as when it waits for a slow disk.
constexpr int kTasksPerStall = 40;
constexpr int kLongestStallMicros = 20'000;

}  // namespace

absl::Time Scheduler::Queue::Now() const {
  return process == nullptr ? scheduler.now() : scheduler.now() + process->clock_error;
}

absl::Duration Scheduler::Queue::Uptime() const {
  return process == nullptr ? scheduler.uptime() : scheduler.uptime() - process->started_at;
}

absl::Duration Scheduler::Queue::FreeFrom() const {
  return process == nullptr ? absl::ZeroDuration() : std::max(stalled_until, process->paused_until);
}

Executor& Scheduler::AddExecutor(const Process* process) {
  return *queues_.emplace_back(std::make_unique<Queue>(*this, process));
}

void Scheduler::Remove(const Process& process) {
  CHECK(running_ == 0);
  std::erase_if(timers_,
                [&](const auto& timer) { return timer.second.queue->process == &process; });
  std::erase_if(queues_, [&](const auto& queue) { return queue->process == &process; });
}

bool Scheduler::Step(absl::Duration limit) {
  while (uptime_ < limit) {
    while (!timers_.empty() && timers_.begin()->first <= uptime_) {
      Timer timer = std::move(timers_.extract(timers_.begin()).mapped());
      timer.queue->Post(std::move(timer.task));
    }
    if (RunOne()) return true;
    uptime_ = timers_.empty() ? limit : std::min(limit, timers_.begin()->first);
    for (const auto& queue : queues_) {
      if (!queue->ready.empty()) uptime_ = std::min(uptime_, queue->FreeFrom());
    }
  }
  return false;
}

void Scheduler::Yield() {
  if (running_ == 0) return;
  for (uint64_t tasks = random_() % kMostTasksPerYield; tasks > 0; --tasks) RunOne();
}

bool Scheduler::RunOne() {
  runnable_.clear();
  for (const auto& queue : queues_) {
    if (!queue->ready.empty() && !queue->running && queue->FreeFrom() <= uptime_) {
      runnable_.push_back(queue.get());
    }
  }
  if (runnable_.empty()) return false;

  Queue& queue = *runnable_[random_() % runnable_.size()];
  Task task = std::move(queue.ready.front());
  queue.ready.pop_front();
  uptime_ += kTaskTime;
  if (random_() % kTasksPerStall == 0) {
    queue.stalled_until = uptime_ + absl::Microseconds(random_() % kLongestStallMicros);
  }
  queue.running = true;
  ++running_;
  task();
  --running_;
  queue.running = false;
  return true;
}

}  // namespace tidings
