#include "operator/reconcile/manifest_status.h"

#include <utility>

namespace tidings {

std::string FormatStatusTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

void SetCondition(ManifestStatus& status, const std::string& type, Condition condition,
                  absl::Time now) {
  const auto former = status.conditions.find(type);
  const bool flips = former == status.conditions.end() || former->second.holds != condition.holds;
  condition.last_transition_time =
      flips ? FormatStatusTime(now) : former->second.last_transition_time;
  status.conditions[type] = std::move(condition);
}

void RecordOutcome(ManifestStatus& status, const Outcome& outcome, int64_t generation,
                   absl::Time now) {
  status.observed_generation = generation;
  const bool ready = outcome.state == Outcome::State::kReady;
  SetCondition(status, kReady, {ready, outcome.reason, outcome.message, generation}, now);
  if (outcome.state == Outcome::State::kStalled) {
    SetCondition(status, kStalled, {true, outcome.reason, outcome.message, generation}, now);
  } else {
    status.conditions.erase(kStalled);
  }
}

}  // namespace tidings
