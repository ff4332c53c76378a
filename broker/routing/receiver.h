#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "broker/feed/delivery.h"

namespace tidings {

// Where messages go: an open StreamingPull, or a waiting Pull. Called on a loop, so never blocks.
class Receiver {
 public:
  virtual ~Receiver() = default;

  // One response's messages; none if a Pull's wait is over. False if the call has ended, and then
  // they go to someone else. A stream gets no more until it resumes.
  virtual bool Deliver(const std::vector<Leased>& messages) = 0;

  // The subscription is gone or no longer for this kind of receiver, or the broker is stopping.
  virtual void Close(const absl::Status& status) = 0;
};

struct ReceiverOptions {
  static constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max() / 2;

  ReceiverKind kind = ReceiverKind::kStream;
  absl::Duration lease;
  Amount max_outstanding{kUnlimited, kUnlimited};

  // Set for a Pull: it gets one response, which is empty if there is nothing within this time.
  std::optional<absl::Duration> wait{};
  // The hash of a stream's client_id, or 0. It inherits the ordering keys of one that has closed.
  uint64_t client = 0;
};

}  // namespace tidings
