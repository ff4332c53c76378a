#pragma once

#include <deque>
#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "broker/catalog/plans.h"
#include "broker/runtime/executor.h"

namespace tidings {

// May be called again, if another change gets in first.
using Planner = absl::AnyInvocable<Plan(const PlanContext&)>;

// Makes changes to one topic or name take turns, while others go side by side. Not thread-safe.
class Turns {
 public:
  struct Request {
    Planner planner;
    Reply<ResourcePtr> reply;
  };

  // Whether another change has the name or the topic of this one in hand.
  bool IsHeld(const stored::Change& change) const;
  // For a change that IsHeld. It refuses the request if too many wait.
  void Wait(const stored::Change& change, Request request);

  void Hold(const stored::Change& change);
  // Gives the requests that waited for it to `run`, in order, until one holds the same again.
  void Release(const stored::Change& change, absl::FunctionRef<void(Request)> run);

  void RefuseBehind(const stored::Change& change, const absl::Status& status);
  // Also releases everything.
  void RefuseAll(const absl::Status& status);

 private:
  // A key is a name or a topic that a change has in hand.
  std::map<std::string, std::deque<Request>> queues_;
  size_t waiting_ = 0;
};

}  // namespace tidings
