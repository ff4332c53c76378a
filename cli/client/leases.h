#pragma once

#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "cli/client/connection.h"

namespace tidings::cli {

inline constexpr int64_t kMaxMessagesPerCall = 1000;

// The leases on one pulled batch. They are extended until they are settled, so that slow work
// costs no delivery attempt.
class Leases {
 public:
  Leases(Connection& connection, std::string subscription, std::vector<std::string> ack_ids);

  // Acks the messages that are `done`, which has an entry for each, and hands back the others.
  absl::Status Settle(const std::vector<bool>& done);

 private:
  Connection& connection_;
  const std::string subscription_;
  const std::vector<std::string> ack_ids_;
  std::jthread extender_;
};

// Zero hands the messages back. A failure only moves their next delivery, so it is not reported.
void TrySetAckDeadline(Connection& connection, const std::string& subscription,
                       absl::Span<const std::string> ack_ids, absl::Duration deadline);

}  // namespace tidings::cli
