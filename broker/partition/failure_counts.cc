#include "broker/partition/failure_counts.h"

#include <algorithm>

namespace tidings {

uint32_t FailureCounts::Of(Offset offset) const {
  const auto has_it = [offset](const OffsetSet& level) { return level.Contains(offset); };
  return std::ranges::partition_point(levels_, has_it) - levels_.begin();
}

void FailureCounts::Raise(Offset offset, uint32_t failures, Offset floor) {
  for (uint32_t level = Of(offset); level < std::min(failures, kMost); ++level) {
    if (level == levels_.size()) levels_.emplace_back(floor);
    levels_[level].Add(offset);
  }
}

void FailureCounts::ForgetBelow(Offset floor) {
  while (!levels_.empty() && levels_.back().end() <= floor) levels_.pop_back();
  for (OffsetSet& level : levels_) level.AddAllBelow(floor);
}

}  // namespace tidings
