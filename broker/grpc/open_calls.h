#pragma once

#include <atomic>
#include <memory>

#include "absl/status/status.h"
#include "absl/time/clock.h"

namespace tidings {

// Counts the calls in hand, so that a stop can wait for them. Thread-safe.
class OpenCalls {
  struct Leave {
    void operator()(OpenCalls* calls) const { --calls->count_; }
  };

 public:
  using Ticket = std::unique_ptr<OpenCalls, Leave>;

  // The call counts while the ticket lives. Null once closed.
  Ticket Enter() {
    ++count_;
    Ticket ticket(this);
    return closed_ ? nullptr : std::move(ticket);
  }

  // The answer to a call that got no ticket.
  static absl::Status Refusal() {
    return absl::UnavailableError("the broker is stopping; try again");
  }

  void CloseAndWait(absl::Duration grace) {
    closed_ = true;
    const absl::Time deadline = absl::Now() + grace;
    while (count_ > 0 && absl::Now() < deadline) absl::SleepFor(absl::Milliseconds(1));
  }

 private:
  std::atomic<int> count_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace tidings
