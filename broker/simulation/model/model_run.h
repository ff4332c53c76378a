#pragma once

#include <map>
#include <string>

#include "broker/simulation/simulated_broker.h"

namespace tidings {

struct ModelOutcome {
  absl::Status verdict;
  std::string steps;  // For the report of a failure.
  // How often each thing happened, to show that the runs reach it.
  std::map<std::string, int64_t> counts;
};

// Takes the same random steps on a broker and on the model, and compares them after each.
// `plant` may add a bug.
ModelOutcome RunAgainstModel(uint64_t seed, const RequestTap& plant = nullptr);

}  // namespace tidings
