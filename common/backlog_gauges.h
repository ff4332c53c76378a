#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "absl/time/time.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// The gauges and counters of docs/metrics.md, for each subscription and known region.
// `now` is on the broker's clock.
std::vector<prometheus::MetricFamily> BacklogGauges(
    const std::vector<v1::SubscriptionBacklog>& backlogs, absl::Time now);

}  // namespace tidings
