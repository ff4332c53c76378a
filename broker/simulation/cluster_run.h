#pragma once

#include <functional>
#include <string>

#include "broker/simulation/simulated_cluster.h"

namespace tidings {

struct RunOutcome {
  absl::Status verdict;
  std::string story;  // The subscriptions, and the faults with their times.
  size_t confirmed = 0;
  int dead_letters = 0;
  int pushes = 0;
  uint64_t fingerprint = 0;  // Of every packet, in order.
};

// A cluster under load and faults, all decided by the seed. Afterwards it has to settle, to keep
// what it promised its clients, and to have replicas that agree. `plant` may add a bug.
RunOutcome RunCluster(uint64_t seed, const std::function<void(SimulatedCluster&)>& plant = nullptr);

}  // namespace tidings
