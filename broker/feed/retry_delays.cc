#include "broker/feed/retry_delays.h"

#include <algorithm>
#include <cmath>

namespace tidings {
namespace {

constexpr absl::Duration kGrain = absl::Milliseconds(20);

// Where the doubling starts if the minimum is zero.
constexpr absl::Duration kSecondBackoff = absl::Milliseconds(100);

}  // namespace

absl::Duration Backoff(const stored::DeliveryPolicy::Retry& retry, uint32_t failures) {
  absl::Duration first = absl::Microseconds(retry.least_micros());
  if (first == absl::ZeroDuration() && failures > 1) first = kSecondBackoff / 2;
  return std::min(first * std::exp2(failures - 1), absl::Microseconds(retry.most_micros()));
}

void RetryDelays::Add(Message message, absl::Duration due) {
  offsets_.insert(Offset{message.offset});
  by_time_[absl::Ceil(due, kGrain)].push_back(message);
}

std::vector<RetryDelays::Message> RetryDelays::TakeDue(absl::Duration now) {
  std::vector<Message> due;
  for (; earliest() <= now; by_time_.erase(by_time_.begin())) {
    for (const Message message : by_time_.begin()->second) {
      if (offsets_.erase(Offset{message.offset}) > 0) due.push_back(message);
    }
  }
  return due;
}

}  // namespace tidings
