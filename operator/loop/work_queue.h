#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "operator/loop/backoff.h"

namespace tidings {

// When a key is to be worked on next, unless it is added sooner.
struct Requeue {
  static Requeue Never() { return {}; }
  static Requeue After(absl::Duration delay) { return {.delay = delay}; }
  static Requeue WithBackoff() { return {.failed = true}; }

  absl::Duration delay = absl::InfiniteDuration();
  bool failed = false;
};

// Hands keys to worker threads. A key is queued once and held by one worker; if it is added
// meanwhile, it runs again afterwards. Thread-safe.
class WorkQueue {
 public:
  using Work = std::function<Requeue(const std::string& key)>;

  // Each key that fails gets its own copy of `backoff`.
  WorkQueue(Backoff backoff, Work work) : backoff_(backoff), work_(std::move(work)) {}

  // Blocks until the stop, and then until running work has ended. Before it, keys only gather.
  void Run(int workers, const std::stop_token& stop);

  void Add(const std::string& key);

 private:
  struct Item {
    Backoff backoff;
    absl::Time due = absl::InfiniteFuture();
    bool running = false;
  };

  void RunWorker(const std::stop_token& stop);
  void Finish(const std::string& key, Requeue requeue);

  const Backoff backoff_;
  const Work work_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Item> items_;
  std::set<std::pair<absl::Time, std::string>> waiting_;  // The items that are not running.
};

}  // namespace tidings
