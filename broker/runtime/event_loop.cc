#include "broker/runtime/event_loop.h"

#include <pthread.h>

#include "absl/time/clock.h"

namespace tidings {

void EventLoop::Start() {
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), name_.c_str());
    for (std::vector<Task> tasks; Await(tasks); tasks.clear()) {
      for (Task& task : tasks) task();
    }
  });
}

void EventLoop::Stop() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void EventLoop::Post(Task task) {
  {
    std::lock_guard lock(mutex_);
    ready_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void EventLoop::PostAfter(absl::Duration delay, Task task) {
  const Clock::time_point due = Clock::now() + absl::ToChronoNanoseconds(delay);
  {
    std::lock_guard lock(mutex_);
    const auto timer = timers_.emplace(due, std::move(task));
    if (timer != timers_.begin()) return;
  }
  wake_.notify_one();
}

absl::Time EventLoop::Now() const { return absl::FromChrono(std::chrono::system_clock::now()); }

absl::Duration EventLoop::Uptime() const { return absl::FromChrono(Clock::now() - created_); }

bool EventLoop::Await(std::vector<Task>& tasks) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Clock::time_point now = Clock::now();
    while (!timers_.empty() && timers_.begin()->first <= now) {
      ready_.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
    }
    if (!ready_.empty()) {
      tasks.swap(ready_);
      return true;
    }
    if (timers_.empty()) {
      wake_.wait(lock);
    } else {
      wake_.wait_until(lock, timers_.begin()->first);
    }
  }
  return false;
}

}  // namespace tidings
