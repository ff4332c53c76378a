#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/time/time.h"

namespace tidings {

struct Condition {
  bool holds = false;
  std::string reason;
  std::string message;
  int64_t observed_generation = 0;
  std::string last_transition_time = {};

  bool operator==(const Condition&) const = default;
};

// A manifest's `status`. Empty strings are absent fields.
struct ManifestStatus {
  int64_t observed_generation = -1;
  std::string external_ref;
  std::string last_seek_id;
  std::string expire_time;
  std::map<std::string, Condition> conditions;  // By type.

  bool operator==(const ManifestStatus&) const = default;
};

inline constexpr char kReady[] = "Ready";
inline constexpr char kStalled[] = "Stalled";
inline constexpr char kAutoscaling[] = "Autoscaling";

// How a reconcile ended. The message has no clocks or counters, or each write would cause another.
struct Outcome {
  enum class State {
    kReady,
    kWaiting,  // For another manifest, whose change will wake this one.
    kFailed,   // Trying again may help.
    kStalled,  // Only a person can help.
  };

  State state = State::kReady;
  std::string reason = "UpToDate";
  std::string message = "the broker agrees with this manifest";
};

std::string FormatStatusTime(absl::Time time);

// Keeps the transition time unless the condition flips.
void SetCondition(ManifestStatus& status, const std::string& type, Condition condition,
                  absl::Time now);

// Sets observedGeneration, Ready and Stalled.
void RecordOutcome(ManifestStatus& status, const Outcome& outcome, int64_t generation,
                   absl::Time now);

}  // namespace tidings
