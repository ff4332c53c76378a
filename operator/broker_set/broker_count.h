#pragma once

#include <cstdint>
#include <optional>

namespace tidings {

// The brokers' StatefulSet.
struct BrokerSet {
  int32_t wanted = 0;      // What the chart asks for.
  int32_t replicas = 0;    // What the spec says now.
  bool shrinking = false;  // A pod beyond `replicas` may still exist.
};

// What a member of the cluster says, as in tidings.v1.Cluster.
struct ClusterSize {
  int32_t size = 0;
  int32_t needed_brokers = 0;
  bool confirmed = false;  // It answered Resize, so it is in touch with a majority.
};

// Whether to call Resize before planning. At rest there is no need.
bool ShouldResize(const BrokerSet& set, const ClusterSize& cluster);

// The replicas that the StatefulSet should have next: up at once, and down by one broker that is
// known to hold nothing. `cluster` is nullopt if no member answers, as before a cluster has formed.
int32_t PlanBrokerCount(const BrokerSet& set, const std::optional<ClusterSize>& cluster);

}  // namespace tidings
