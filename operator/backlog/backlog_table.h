#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "operator/backlog/backlog.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// What one update did to the table.
struct BacklogChanges {
  bool first = false;  // The stream has just opened.

  // The subscriptions whose Backlog is new. Leases and totals are no part of that.
  std::vector<std::string> changed;

  // The resources that may no longer be as their manifests say: a subscription that was deleted or
  // detached, lost its topic, or lost or regained its dead-letter topic; and that topic, if it
  // went.
  std::vector<std::string> disturbed;
};

// Every subscription's backlog as the broker last told it. All of it is unknown once the broker has
// been silent for a second. Each `now` is monotonic. Thread-safe.
class BacklogTable {
 public:
  BacklogChanges Apply(const v1::BacklogUpdate& update, absl::Time now);

  // Forgets everything, because the stream has ended.
  void Clear();

  // UNAVAILABLE while the backlog is unknown; NOT_FOUND if the broker has no such subscription.
  absl::StatusOr<Backlog> Find(const std::string& subscription, absl::Time now) const;

  // An unknown backlog has no series.
  std::vector<prometheus::MetricFamily> Gauges(absl::Time now) const;

 private:
  bool IsCurrent(absl::Time now) const;

  mutable std::mutex mutex_;
  std::map<std::string, v1::SubscriptionBacklog> subscriptions_;
  absl::Time last_update_ = absl::InfinitePast();
  absl::Duration broker_clock_offset_;
};

}  // namespace tidings
