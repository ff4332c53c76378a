#pragma once

#include "broker/feed/delivery.h"
#include "broker/push/push_limits.h"

namespace tidings {

// Shares a broker's connections and memory among its push subscriptions. An open request cannot be
// taken back, so a subscription may hold only as much as it leaves free: busy ones end up with
// equal parts, and a part is left for the next. Not thread-safe.
class PushBudget {
 public:
  explicit PushBudget(const PushLimits& limits) : total_{limits.requests, limits.bytes} {}

  // How much more a subscription that holds `own` may take.
  Amount RoomFor(Amount own, bool is_failing) const;

  void Take(Amount amount) { used_ += amount; }
  void Release(Amount amount) { used_ -= amount; }

 private:
  const Amount total_;
  Amount used_;
};

}  // namespace tidings
