#include "operator/loop/clock.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace tidings {

absl::Time MonotonicNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tidings
