#include "broker/simulation/scheduler.h"

#include <algorithm>
#include <vector>

namespace tidings {
namespace {

constexpr absl::Duration kTaskTime = absl::Microseconds(10);
constexpr int kMostTasksPerYield = 12;

// Now and then a thread falls far behind the others, as when it waits for a slow disk.
constexpr int kTasksPerStall = 40;
constexpr int kLongestStallMicros = 20'000;

}  // namespace

bool Scheduler::Step(absl::Duration limit) {
  while (uptime_ < limit) {
    while (!timers_.empty() && timers_.begin()->first <= uptime_) {
      Timer timer = std::move(timers_.extract(timers_.begin()).mapped());
      timer.queue->Post(std::move(timer.task));
    }
    if (RunOne()) return true;
    uptime_ = timers_.empty() ? limit : std::min(limit, timers_.begin()->first);
    for (const Queue& queue : queues_) {
      if (!queue.ready.empty()) uptime_ = std::min(uptime_, queue.stalled_until);
    }
  }
  return false;
}

void Scheduler::Yield() {
  if (std::ranges::none_of(queues_, &Queue::running)) return;
  for (uint64_t tasks = random_() % kMostTasksPerYield; tasks > 0; --tasks) RunOne();
}

bool Scheduler::RunOne() {
  std::vector<Queue*> runnable;
  for (Queue& queue : queues_) {
    if (!queue.ready.empty() && !queue.running && queue.stalled_until <= uptime_) {
      runnable.push_back(&queue);
    }
  }
  if (runnable.empty()) return false;

  Queue& queue = *runnable[random_() % runnable.size()];
  Task task = std::move(queue.ready.front());
  queue.ready.pop_front();
  uptime_ += kTaskTime;
  if (random_() % kTasksPerStall == 0) {
    queue.stalled_until = uptime_ + absl::Microseconds(random_() % kLongestStallMicros);
  }
  queue.running = true;
  task();
  queue.running = false;
  return true;
}

}  // namespace tidings
