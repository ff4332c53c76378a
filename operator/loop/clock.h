#pragma once

#include <stop_token>

#include "absl/time/time.h"

namespace tidings {

// A time that never jumps. Only differences between two of them mean anything.
absl::Time MonotonicNow();

// Returns false, at once, if a stop is requested.
bool SleepFor(absl::Duration duration, const std::stop_token& stop);

}  // namespace tidings
