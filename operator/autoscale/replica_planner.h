#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "absl/time/time.h"
#include "operator/backlog/backlog.h"
#include "operator/manifest/autoscale.h"

namespace tidings {

// Decides how many replicas one subscription wants. It goes up at once, and down to the most that
// were needed during the last cooldown. Not thread-safe.
class ReplicaPlanner {
 public:
  // `backlog` is nullopt while unknown. Each answer counts as needed until the next call, so call
  // at every change and a few times a second besides. Asking twice does no harm.
  int32_t Plan(const Autoscale& spec, int32_t replicas, const std::optional<Backlog>& backlog,
               absl::Time now);

 private:
  int64_t NeededForAge(const Autoscale& spec, int32_t replicas, const Backlog& backlog,
                       absl::Time now);

  std::optional<int32_t> last_replicas_;
  int32_t last_needed_ = 0;
  std::map<int32_t, absl::Time> needed_until_;

  // The age rule judges one period at a time. A period starts again when replicas are added.
  absl::Time period_start_;
  absl::Duration age_at_period_start_;
  int64_t needed_for_age_ = 0;
};

}  // namespace tidings
