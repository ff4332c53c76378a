#pragma once

#include <vector>

#include "broker/shard/record_copier.h"
#include "prometheus/metric_family.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// The tidings_ metrics of the broker that described the cluster.
std::vector<prometheus::MetricFamily> ClusterMetrics(const v1::Cluster& cluster,
                                                     const RepairCounts& repairs);

}  // namespace tidings
