#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "broker/push/http_client.h"
#include "prometheus/metric_family.h"

namespace tidings {

// What one broker has pushed for one subscription.
struct PushStats {
  static constexpr std::array<double, 8> kBucketMicros{1e3, 5e3, 25e3, 1e5, 5e5, 25e5, 1e7, 6e7};

  struct Latencies {
    std::array<uint64_t, kBucketMicros.size() + 1> counts{};
    double sum_micros = 0;
  };
  struct Gauges {
    int64_t open_requests;
    int64_t window;
    absl::Duration pause;
  };

  void Count(const HttpOutcome& outcome, absl::Duration latency);

  std::string subscription;
  std::map<std::pair<HttpOutcome::Kind, int>, Latencies> by_outcome;
  std::optional<Gauges> gauges;  // While this is the broker that pushes it.
};

std::vector<prometheus::MetricFamily> PushMetrics(const std::vector<PushStats>& all);

}  // namespace tidings
