#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace tidings {

// The memory that all groups together keep for members that are behind. Thread-safe.
class TailBudget {
 public:
  TailBudget(size_t bytes, size_t groups) : limit_(bytes), share_(bytes / groups) {}

  // Notes a tail's size, where `counted` is what was last noted for it, and says whether it has to
  // shrink. One may have more than its share while the others leave room.
  bool IsOver(size_t& counted, size_t bytes) {
    const size_t total = total_ += bytes - std::exchange(counted, bytes);
    return total > limit_ && bytes > share_;
  }

 private:
  const size_t limit_;
  const size_t share_;
  std::atomic<size_t> total_ = 0;
};

}  // namespace tidings
