#include "cli/commands/consumer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/client/leases.h"
#include "cli/terminal/console.h"
#include "cli/terminal/figures.h"
#include "cli/terminal/progress.h"
#include "common/status_macros.h"
#include "operator/loop/clock.h"

namespace tidings::cli {
namespace {

absl::Status PrintAndAck(Connection& connection, const Consumption& consumption,
                         const pubsub::PullResponse& batch) {
  std::vector<std::string> ack_ids;
  std::vector<std::string> records;
  for (const pubsub::ReceivedMessage& received : batch.received_messages()) {
    ack_ids.push_back(received.ack_id());
    records.push_back(
        FormatMessage(consumption.format, received.message(), received.delivery_attempt()));
  }
  Leases leases(connection, consumption.subscription, std::move(ack_ids));
  const Printed printed = HandOverRecords(records, connection.stop());

  std::vector<bool> done(printed.records, true);
  done.resize(records.size(), false);
  const absl::Status acked = leases.Settle(done);
  if (acked.ok() || absl::IsCancelled(acked)) return printed.status.ok() ? acked : printed.status;
  // The user's input is not at fault when a lease has lapsed.
  return {absl::IsInvalidArgument(acked) ? absl::StatusCode::kAborted : acked.code(),
          absl::StrCat("the last ", Counted(printed.records, "message"),
                       " may be delivered again, since the ack failed: ", acked.message())};
}

}  // namespace

absl::StatusOr<int64_t> Consume(Connection& connection, const Consumption& consumption) {
  // Messages on a terminal are their own progress, and a stream has no end to approach.
  std::optional<Progress> progress;
  if (!OutputIsTerminal() && consumption.patience < absl::InfiniteDuration()) {
    progress.emplace("pulled", "message");
  }
  int64_t count = 0;
  absl::Time give_up = MonotonicNow() + consumption.patience;
  while (count < consumption.limit) {
    if (connection.stop().stop_requested()) return absl::CancelledError();
    ASSIGN_OR_RETURN(const pubsub::PullResponse batch,
                     connection.Call(&BrokerClient::Pull, consumption.subscription,
                                     std::min(consumption.limit - count, kMaxMessagesPerCall),
                                     give_up - MonotonicNow(), connection.stop()));
    if (batch.received_messages().empty()) {
      if (MonotonicNow() >= give_up) break;
      continue;
    }
    RETURN_IF_ERROR(PrintAndAck(connection, consumption, batch));
    count += batch.received_messages_size();
    if (progress) progress->Advance(batch.received_messages_size());
    give_up = MonotonicNow() + consumption.patience;
  }
  return count;
}

}  // namespace tidings::cli
