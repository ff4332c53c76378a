#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "broker/partition/offset_set.h"

namespace tidings {

// Gives the first message worth reading at or after an offset, or kNone. It may go to any thread.
using ReadAhead = std::function<Offset(Offset)>;

inline ReadAhead ReadAheadOfUnacked(OffsetSet acked) {
  return [acked = std::move(acked)](Offset from) { return acked.NextAbsent(from); };
}

inline ReadAhead ReadAheadOfList(std::vector<Offset> offsets) {
  std::ranges::sort(offsets);
  return [offsets = std::move(offsets)](Offset from) {
    const auto next = std::ranges::lower_bound(offsets, from);
    return next == offsets.end() ? OffsetSet::kNone : *next;
  };
}

}  // namespace tidings
