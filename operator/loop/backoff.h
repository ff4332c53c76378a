#pragma once

#include "absl/time/time.h"

namespace tidings {

// A random duration from `least` to `most`.
absl::Duration RandomDuration(absl::Duration least, absl::Duration most);

// Delays that double from `first` to `limit`, each shortened at random by up to a quarter.
class Backoff {
 public:
  Backoff(absl::Duration first, absl::Duration limit)
      : first_(first), limit_(limit), next_(first) {}

  absl::Duration Next();
  void Reset() { next_ = first_; }

 private:
  absl::Duration first_;
  absl::Duration limit_;
  absl::Duration next_;
};

}  // namespace tidings
