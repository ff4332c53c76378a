#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace tidings {

// A Subscription's spec.autoscale, with its defaults.
struct Autoscale {
  std::string target_api_version = "apps/v1";
  std::string target_kind = "Deployment";
  std::string target_name = {};
  int32_t min_replicas = 0;
  int32_t max_replicas = 1;
  int64_t backlog_per_replica = 100;
  std::optional<absl::Duration> max_oldest_unacked_age = {};
  absl::Duration cooldown = absl::Minutes(5);

  bool operator==(const Autoscale&) const = default;
};

}  // namespace tidings
