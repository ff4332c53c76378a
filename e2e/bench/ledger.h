#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "e2e/bench/payloads.h"

namespace tidings::bench {

using Clock = std::chrono::steady_clock;

// What happens to a message after it is sent. A delivery may overtake its confirmation.
enum Stage { kConfirmed, kDelivered, kAcked, kStageCount };

// Follows every message of a run through its stages, and fails the run if one is altered, made up
// or never finished. It knows nothing of any broker. Thread-safe.
class Ledger {
 public:
  struct Options {
    size_t message_bytes = Payloads::kMinBytes;
    bool timed = false;                                   // Whether to keep latencies.
    Clock::duration patience = std::chrono::seconds(30);  // For each wait.
  };

  struct Counts {
    uint64_t finished = 0;  // Messages that have passed every stage.
    uint64_t redelivered = 0;
  };

  explicit Ledger(const Options& options) : options_(options), payloads_(options.message_bytes) {}

  const Payloads& payloads() const { return payloads_; }

  // Numbers `count` new messages and returns the first number. Their latencies count from `due`.
  uint64_t Issue(size_t count, Clock::time_point due);

  // Waits until at most `limit` messages are unfinished. Returns the run's first failure, if any.
  absl::Status AwaitUnfinished(size_t limit);

  // What a driver reports. `Delivered` returns the sequence number to pass to `Acked`.
  void Confirmed(uint64_t first, size_t count);
  uint64_t Delivered(absl::string_view data);
  void Acked(absl::Span<const uint64_t> sequences);
  // These need no delivery.
  void Excused(absl::Span<const uint64_t> sequences);
  void Fail(const absl::Status& failure);

  Counts counts() const;

  // The time within which `share` of the messages from number `first` on reached `stage`.
  // The run must be timed and finished.
  Clock::duration Percentile(Stage stage, double share, uint64_t first) const;

 private:
  struct Times {
    Clock::time_point due;
    std::array<Clock::time_point, kStageCount> reached;
  };

  void Reach(Stage stage, uint64_t sequence);

  const Options options_;
  const Payloads payloads_;

  mutable std::mutex mutex_;  // Guards all that follows.
  std::condition_variable progress_;
  std::vector<uint8_t> stages_;  // For each message, a bit for each stage that it has reached.
  std::vector<Times> times_;
  Counts counts_;
  absl::Status failure_;
};

}  // namespace tidings::bench
