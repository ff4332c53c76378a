#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace tidings::bench {

inline constexpr char kTopic[] = "projects/bench/topics/load";
inline constexpr char kSubscription[] = "projects/bench/subscriptions/load";
inline constexpr int kAckDeadlineSeconds = 60;

// What a run changes from plain delivery.
struct Settings {
  // Requests take the keys in turn.
  size_t ordering_keys = 0;

  // Each message's lease is extended on receipt, and it is acked once that is answered.
  bool receipts = false;
  bool exactly_once = false;

  // A filter lets one message in this many through.
  uint64_t matching_one_in = 0;

  // One message in this many is nacked until it is dead-lettered.
  uint64_t failing_one_in = 0;

  bool retain_acked = false;
  // Seeks an earlier run's subscription back to its start, in place of making one.
  bool replays = false;

  std::string push_endpoint{};
  bool unwrapped = false;

  bool Matches(uint64_t sequence) const {
    return matching_one_in == 0 || sequence % matching_one_in == 0;
  }
  bool Fails(uint64_t sequence) const {
    return failing_one_in > 0 && sequence % failing_one_in == 0;
  }
};

}  // namespace tidings::bench
