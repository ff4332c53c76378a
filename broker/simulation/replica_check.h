#pragma once

#include "broker/simulation/simulated_cluster.h"

namespace tidings {

// Compares the checkpoints of a settled and quiet cluster, which clients see only the leaders of.
// Each group's replicas have to hold the same rows and records, and other brokers none.
absl::Status CheckReplicasAgree(SimulatedCluster& cluster);

}  // namespace tidings
