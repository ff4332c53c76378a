#pragma once

#include <cstdint>
#include <optional>

#include "absl/time/time.h"
#include "broker/push/verdict.h"

namespace tidings {

// How hard one endpoint is pushed: the window of open requests, and the pause after failures.
// Times are uptimes. Not thread-safe.
class Pace {
 public:
  static constexpr int64_t kFirstWindow = 4;

  explicit Pace(int64_t max_window);

  int64_t window() const { return window_; }
  absl::Duration paused_until() const { return paused_until_; }
  bool is_failing() const { return failing_since_.has_value(); }

  // The requests sent between two pauses are a round, and lengthen the pause once between them.
  uint64_t round() const { return round_; }

  // Requests went out, and `open` are now open.
  void OnSent(int64_t open) { used_ = open; }
  // `round` is the one that the request was sent in.
  void OnVerdict(Verdict verdict, uint64_t round, absl::Duration now);
  // Nothing was sent for so long that the endpoint may have scaled down.
  void OnIdle();

 private:
  absl::Duration LongestPause(Verdict verdict, absl::Duration now) const;

  int64_t max_window_;
  int64_t window_;
  int64_t used_ = 0;

  uint64_t round_ = 0;
  absl::Duration pause_;
  absl::Duration paused_until_;
  std::optional<absl::Duration> failing_since_;
};

}  // namespace tidings
