#include "broker/push/pace.h"

#include <algorithm>

namespace tidings {
namespace {

constexpr absl::Duration kShortestPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(60);

}  // namespace

Pace::Pace(int64_t max_window)
    : max_window_(max_window), window_(std::min(kFirstWindow, max_window)) {}

void Pace::OnVerdict(Verdict verdict, uint64_t round, absl::Duration now) {
  if (verdict == Verdict::kAcked) {
    // A trickle says nothing of what the endpoint can take at once.
    if (window_ < std::min(2 * used_, max_window_)) ++window_;
    pause_ = absl::ZeroDuration();
    paused_until_ = std::min(paused_until_, now + kShortestPause);
    failing_since_.reset();
    return;
  }
  window_ = std::max<int64_t>(window_ / 2, 1);
  if (round != round_) return;
  ++round_;
  if (!failing_since_) failing_since_ = now;
  pause_ = std::clamp(2 * pause_, kShortestPause, LongestPause(verdict, now));
  paused_until_ = now + pause_;
}

void Pace::OnIdle() { window_ = std::min(window_, kFirstWindow); }

// A refused connection costs the endpoint nothing, and one that is starting should not be left
// waiting. Only one that stays away for minutes is asked less often.
absl::Duration Pace::LongestPause(Verdict verdict, absl::Duration now) const {
  if (verdict != Verdict::kAbsent) return kLongestPause;
  return std::clamp((now - *failing_since_) / 120, absl::Seconds(1), absl::Seconds(10));
}

}  // namespace tidings
