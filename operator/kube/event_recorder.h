#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "absl/time/time.h"
#include "operator/kube/client.h"
#include "operator/kube/object_reference.h"

namespace tidings::kube {

struct Event {
  ObjectReference regarding;
  bool warning = false;
  std::string action;
  std::string reason;
  std::string note;
};

// Allows each key a burst of 25 events, and then one every 5 minutes. Not thread-safe.
class EventBudget {
 public:
  bool Take(const std::string& key, absl::Time now);

 private:
  std::map<std::string, absl::Time> full_again_;
  absl::Time next_sweep_ = absl::InfinitePast();
};

// Logs events, and posts them from a thread of its own. An event that is over budget, finds the
// queue full, or is refused is only logged. Thread-safe.
class EventRecorder {
 public:
  // `controller` is a qualified name, as in example.com/operator.
  EventRecorder(Client& client, std::string controller);

  void Record(Event event);

 private:
  void Run(const std::stop_token& stop);
  void Post(const Event& event, absl::Time time);

  Client& client_;
  const std::string controller_;

  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::pair<Event, absl::Time>> queue_;
  EventBudget budget_;

  std::jthread thread_;
};

}  // namespace tidings::kube
