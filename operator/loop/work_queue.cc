#include "operator/loop/work_queue.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "operator/loop/clock.h"

namespace tidings {

void WorkQueue::Run(int workers, const std::stop_token& stop) {
  const std::stop_callback wake_workers(stop, [this] {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  });
  std::vector<std::jthread> threads;
  for (int i = 0; i < workers; ++i) threads.emplace_back([&] { RunWorker(stop); });
}

void WorkQueue::Add(const std::string& key) {
  const absl::Time now = MonotonicNow();
  const std::lock_guard lock(mutex_);
  Item& item = items_.try_emplace(key, Item{.backoff = backoff_}).first->second;
  if (item.due <= now) return;
  if (!item.running) {
    waiting_.erase({item.due, key});
    waiting_.emplace(now, key);
    changed_.notify_one();
  }
  item.due = now;
}

void WorkQueue::RunWorker(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const absl::Duration wait =
        waiting_.empty() ? absl::Hours(1) : waiting_.begin()->first - MonotonicNow();
    if (wait > absl::ZeroDuration()) {
      changed_.wait_for(lock, absl::ToChronoNanoseconds(wait));
      continue;
    }
    const std::string key = waiting_.extract(waiting_.begin()).value().second;
    Item& item = items_.at(key);
    item.running = true;
    item.due = absl::InfiniteFuture();
    // This worker may have been the only one whose sleep was timed for the next key.
    if (!waiting_.empty()) changed_.notify_one();

    lock.unlock();
    const Requeue requeue = work_(key);
    lock.lock();
    Finish(key, requeue);
  }
}

void WorkQueue::Finish(const std::string& key, Requeue requeue) {
  Item& item = items_.at(key);
  item.running = false;
  if (!requeue.failed) item.backoff.Reset();
  const absl::Duration delay = requeue.failed ? item.backoff.Next() : requeue.delay;
  item.due = std::min(item.due, MonotonicNow() + delay);
  if (item.due == absl::InfiniteFuture()) {
    items_.erase(key);
  } else {
    waiting_.emplace(item.due, key);
  }
}

}  // namespace tidings
