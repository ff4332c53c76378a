#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "broker/runtime/executor.h"

namespace tidings {

// An executor with a thread of its own. Tasks wait until Start.
class EventLoop final : public Executor {
 public:
  // `name` is what top and perf show.
  explicit EventLoop(std::string name) : name_(std::move(name)) {}
  ~EventLoop() override { Stop(); }

  void Start();

  // Waits for the tasks in hand. Later ones never run.
  void Stop();

  void Post(Task task) override;
  void PostAfter(absl::Duration delay, Task task) override;
  absl::Time Now() const override;
  absl::Duration Uptime() const override;

 private:
  using Clock = std::chrono::steady_clock;

  // Waits for tasks and moves them to `tasks`. False once the loop is stopping.
  bool Await(std::vector<Task>& tasks);

  const std::string name_;
  const Clock::time_point created_ = Clock::now();
  std::thread thread_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable wake_;
  std::vector<Task> ready_;
  std::multimap<Clock::time_point, Task> timers_;
  bool stopping_ = false;
};

}  // namespace tidings
