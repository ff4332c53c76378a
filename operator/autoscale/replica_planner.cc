#include "operator/autoscale/replica_planner.h"

#include <algorithm>

namespace tidings {
namespace {

// How long new replicas get to show their effect on the age, unless the target is shorter.
constexpr absl::Duration kLongestPeriod = absl::Seconds(30);

int64_t DivideRoundingUp(int64_t a, int64_t b) { return a / b + (a % b == 0 ? 0 : 1); }

}  // namespace

int32_t ReplicaPlanner::Plan(const Autoscale& spec, int32_t replicas,
                             const std::optional<Backlog>& backlog, absl::Time now) {
  // What came before the first call is unknown, so whatever runs now may have been needed.
  needed_until_[last_replicas_ ? last_needed_ : replicas] = now;
  std::erase_if(needed_until_,
                [&](const auto& entry) { return now - entry.second >= spec.cooldown; });
  if (!last_replicas_ || replicas > *last_replicas_ || !backlog) {
    period_start_ = now;
    age_at_period_start_ = backlog ? backlog->oldest_age : absl::ZeroDuration();
  }
  last_replicas_ = replicas;

  if (!backlog) return last_needed_ = std::max(replicas, spec.min_replicas);

  const int64_t needed = std::max(DivideRoundingUp(backlog->messages, spec.backlog_per_replica),
                                  NeededForAge(spec, replicas, *backlog, now));
  last_needed_ = std::clamp<int64_t>(needed, spec.min_replicas, spec.max_replicas);
  const int32_t recent_peak = needed_until_.empty() ? 0 : needed_until_.rbegin()->first;
  return std::max(last_needed_, std::min({replicas, recent_peak, spec.max_replicas}));
}

// Age does not fall in step with replicas, so it cannot size them. While it is over the target they
// are held, and grow by half after each period in which it did not fall.
int64_t ReplicaPlanner::NeededForAge(const Autoscale& spec, int32_t replicas,
                                     const Backlog& backlog, absl::Time now) {
  if (!spec.max_oldest_unacked_age || backlog.oldest_age <= *spec.max_oldest_unacked_age) {
    age_at_period_start_ = std::min(age_at_period_start_, backlog.oldest_age);
    return needed_for_age_ = 0;
  }
  needed_for_age_ = std::max<int64_t>(needed_for_age_, replicas);
  if (now - period_start_ >= std::min(*spec.max_oldest_unacked_age, kLongestPeriod)) {
    if (backlog.oldest_age >= age_at_period_start_) {
      needed_for_age_ = replicas + DivideRoundingUp(replicas, 2);
    }
    period_start_ = now;
    age_at_period_start_ = backlog.oldest_age;
  }
  // More replicas than messages do nothing, so one message that always fails holds only one.
  return needed_for_age_ = std::min(needed_for_age_, backlog.messages);
}

}  // namespace tidings
