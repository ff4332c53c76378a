#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "operator/backlog/backlog.h"

namespace tidings {

// What a ScaledObject asks for, in the keys of KEDA's own gcp-pubsub scaler.
struct Trigger {
  enum class Metric { kMessages, kBytes, kAge };

  // A short subscription id is taken to be in `name_space`'s project.
  static absl::StatusOr<Trigger> Parse(const std::string& name_space,
                                       const std::map<std::string, std::string>& metadata);

  // Fit for a URL path, where KEDA puts it.
  std::string MetricName() const;

  double Value(const Backlog& backlog) const;
  bool IsActive(const Backlog& backlog) const { return Value(backlog) > activation; }

  std::string subscription;  // The full name.
  Metric metric = Metric::kMessages;
  double target = 10;
  double activation = 0;
};

}  // namespace tidings
