#include "cli/client/parallel.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

namespace tidings::cli {

absl::Status InParallel(size_t count, const std::stop_token& stop,
                        const std::function<absl::Status(size_t)>& work) {
  constexpr size_t kThreads = 16;
  std::mutex mutex;
  size_t next = 0;
  absl::Status failure;
  const auto take_turns = [&] {
    std::unique_lock lock(mutex);
    while (next < count && failure.ok()) {
      const size_t index = next++;
      lock.unlock();
      const absl::Status status = stop.stop_requested() ? absl::CancelledError() : work(index);
      lock.lock();
      failure.Update(status);
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min(count, kThreads); ++i) others.emplace_back(take_turns);
    take_turns();
  }
  return failure;
}

}  // namespace tidings::cli
