#pragma once

#include <cstdint>
#include <vector>

#include "broker/partition/offset_set.h"

namespace tidings {

// What ordered delivery reads from the index, which spares it the messages themselves.

// Messages of one publish request.
struct Span {
  Offset first;
  Offset end;
};

struct KeyedSpan {
  Span span;
  uint64_t key;  // The hash of their ordering key, or 0 for none.
};

// A search for the next publish requests of one key that have unacked messages.
struct KeySearch {
  uint64_t key;
  // Where to start. Afterwards, where to go on, or kNone if there are no more.
  Offset from;
  size_t most;
  std::vector<Span> found{};
};

}  // namespace tidings
