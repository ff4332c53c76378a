#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace tidings {

// A subscription's unacknowledged messages, over the regions that report.
struct Backlog {
  int64_t messages = 0;
  int64_t bytes = 0;
  absl::Duration oldest_age = absl::ZeroDuration();
};

}  // namespace tidings
