#pragma once

#include <cstdint>

namespace tidings {

struct PushLimits {
  int64_t max_window = 3'000;  // The open requests of one subscription.

  // Of all subscriptions. One of them gets at most 3/8, or half for its first few requests.
  int64_t requests = 9'000;
  int64_t bytes = 256 << 20;
};

}  // namespace tidings
