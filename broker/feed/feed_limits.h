#pragma once

#include <cstddef>

namespace tidings {

// What bounds the memory of one subscription in one partition. Each is at least 1.
struct FeedLimits {
  // At these two, new messages wait: the leases that are out, and the messages or ordering keys
  // that wait to be tried again.
  size_t leases = 500'000;
  size_t set_aside = 2'000'000;

  // These only trade memory for reads of the index.
  // With more ordering keys than this, one that fails keeps nothing but its first offset.
  size_t open_keys = 20'000;
  // The waiting publish requests that are remembered for all keys, and for each at most and least.
  size_t spans = 250'000;
  size_t most_spans_per_key = 1024;
  size_t least_spans_per_key = 8;
  // The keys or publish requests that are sorted ahead of subscribers, and read in one step.
  size_t look_ahead = 2048;
};

}  // namespace tidings
