#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "broker/runtime/executor.h"
#include "broker/storage/ids.h"

namespace tidings {

// Bounds the fetches in hand at each leader. Their replies are large, and share one connection
// with its heartbeats. Thread-safe.
class FetchGate {
 public:
  // Runs `fetch` now or when its turn comes. Each owes a Leave.
  void Enter(NodeId leader, Task fetch) {
    {
      std::lock_guard lock(mutex_);
      Queue& queue = queues_[leader];
      if (queue.running == kMostRunning) return queue.waiting.push_back(std::move(fetch));
      ++queue.running;
    }
    fetch();
  }

  void Leave(NodeId leader) {
    Task next;
    {
      std::lock_guard lock(mutex_);
      Queue& queue = queues_[leader];
      if (queue.waiting.empty()) return void(--queue.running);
      next = std::move(queue.waiting.front());
      queue.waiting.pop_front();
    }
    next();
  }

 private:
  static constexpr int kMostRunning = 12;
  struct Queue {
    int running = 0;
    std::deque<Task> waiting;
  };

  std::mutex mutex_;
  std::map<NodeId, Queue> queues_;
};

}  // namespace tidings
