#pragma once

#include "absl/time/time.h"

namespace tidings {

inline constexpr char kPushVersionAttribute[] = "x-goog-version";

// What a Subscription's fields are when its manifest leaves them out.
namespace manifest_defaults {

inline constexpr absl::Duration kRetention = absl::Hours(7 * 24);
inline constexpr absl::Duration kMinimumBackoff = absl::Seconds(10);
inline constexpr absl::Duration kMaximumBackoff = absl::Seconds(600);
inline constexpr int kDeliveryAttempts = 5;
inline constexpr char kPushVersion[] = "v1";

constexpr int AckDeadlineSeconds(bool exactly_once) { return exactly_once ? 60 : 10; }

}  // namespace manifest_defaults
}  // namespace tidings
