#include "cli/client/leases.h"

#include <utility>

#include "operator/loop/clock.h"

namespace tidings::cli {
namespace {

// No ack deadline is under 10 s.
constexpr absl::Duration kExtendEvery = absl::Seconds(4);
constexpr absl::Duration kExtension = absl::Seconds(20);

}  // namespace

Leases::Leases(Connection& connection, std::string subscription, std::vector<std::string> ack_ids)
    : connection_(connection),
      subscription_(std::move(subscription)),
      ack_ids_(std::move(ack_ids)),
      extender_([this](const std::stop_token& settled) {
        while (SleepFor(kExtendEvery, settled)) {
          TrySetAckDeadline(connection_, subscription_, ack_ids_, kExtension);
        }
      }) {}

absl::Status Leases::Settle(const std::vector<bool>& done) {
  std::vector<std::string> acks;
  std::vector<std::string> nacks;
  for (size_t i = 0; i < ack_ids_.size(); ++i) (done[i] ? acks : nacks).push_back(ack_ids_[i]);
  absl::Status acked = acks.empty()
                           ? absl::OkStatus()
                           : connection_.Call(&BrokerClient::Acknowledge, subscription_, acks);
  extender_ = {};
  TrySetAckDeadline(connection_, subscription_, nacks, absl::ZeroDuration());
  return acked;
}

void TrySetAckDeadline(Connection& connection, const std::string& subscription,
                       absl::Span<const std::string> ack_ids, absl::Duration deadline) {
  for (size_t at = 0; at < ack_ids.size(); at += kMaxMessagesPerCall) {
    connection.client()
        .ModifyAckDeadline(subscription, ack_ids.subspan(at, kMaxMessagesPerCall), deadline)
        .IgnoreError();
  }
}

}  // namespace tidings::cli
