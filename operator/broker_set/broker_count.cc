#include "operator/broker_set/broker_count.h"

#include <algorithm>

namespace tidings {

bool ShouldResize(const BrokerSet& set, const ClusterSize& cluster) {
  return cluster.size != set.wanted || set.replicas > set.wanted;
}

int32_t PlanBrokerCount(const BrokerSet& set, const std::optional<ClusterSize>& cluster) {
  const int32_t least = std::max(set.wanted, cluster ? cluster->needed_brokers : 0);
  if (set.replicas <= least) return least;
  const bool last_is_empty = cluster && cluster->confirmed && cluster->size == set.wanted;
  return last_is_empty && !set.shrinking ? set.replicas - 1 : set.replicas;
}

}  // namespace tidings
