#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "e2e/bench/measure.h"
#include "e2e/bench/pubsub_driver.h"

namespace tidings::bench {

// New brokers, and what to measure on them.
struct Trial {
  Workload workload;
  Seconds duration;
  Endpoints endpoints;
  const ServerProcesses& servers;
  const std::atomic<bool>& interrupted;
};

struct Feature {
  std::string name;  // For --only.
  std::string title;
  std::function<absl::StatusOr<Measurement>(const Trial&)> measure;
};

// Plain delivery comes first. `cli` is the tidings program; if it is empty, its row is left out.
std::vector<Feature> Features(const std::string& cli);

}  // namespace tidings::bench
