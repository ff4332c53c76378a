#include "operator/loop/backoff.h"

#include <algorithm>
#include <random>
#include <utility>

namespace tidings {

absl::Duration RandomDuration(absl::Duration least, absl::Duration most) {
  thread_local std::minstd_rand random{std::random_device{}()};
  return least + (most - least) * std::uniform_real_distribution<>()(random);
}

absl::Duration Backoff::Next() {
  const absl::Duration delay = std::exchange(next_, std::min(next_ * 2, limit_));
  return RandomDuration(delay * 0.75, delay);
}

}  // namespace tidings
