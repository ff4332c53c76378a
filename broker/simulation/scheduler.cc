#include "broker/simulation/scheduler.h"

#include <algorithm>
#include <vector>

namespace tidings {
namespace {

constexpr absl::Duration kTaskTime = absl::Microseconds(10);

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
    absl::Duration next = timers_.empty() ? limit : std::min(limit, timers_.begin()->first);
    std::vector<Queue*> runnable;
    for (Queue& queue : queues_) {
      if (queue.ready.empty()) continue;
      if (queue.stalled_until <= uptime_) runnable.push_back(&queue);
      next = std::min(next, queue.stalled_until);
    }
    if (runnable.empty()) {
      uptime_ = next;
      continue;
    }

    Queue& queue = *runnable[random_() % runnable.size()];
    Task task = std::move(queue.ready.front());
    queue.ready.pop_front();
    uptime_ += kTaskTime;
    if (random_() % kTasksPerStall == 0) {
      queue.stalled_until = uptime_ + absl::Microseconds(random_() % kLongestStallMicros);
    }
    task();
    return true;
  }
  return false;
}

}  // namespace tidings
