#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/client/connection.h"
#include "cli/commands/commands.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

constexpr int64_t kLastTimestampSeconds = 253'402'300'799;

absl::StatusOr<absl::Time> ReadTime(const Arguments& arguments) {
  if (arguments.Has("ago")) {
    return std::max(absl::Now() - arguments.Duration("ago"), absl::UnixEpoch());
  }
  // The broker takes a future time for its own now, whatever this machine's clock says.
  const absl::Time last = absl::FromUnixSeconds(kLastTimestampSeconds);
  if (arguments.Has("purge")) return last;
  const std::string text = arguments.Text("time");
  absl::Time time;
  if (absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) && time > absl::InfinitePast() &&
      time <= last) {
    return time;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "--time is ", Quote(text), "; it must be an RFC 3339 time such as 2026-01-31T09:00:00Z"));
}

absl::Status Seek(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  pubsub::SeekRequest request;
  ASSIGN_OR_RETURN(*request.mutable_subscription(),
                   target.Resolve(Kind::kSubscription, arguments.operands[0]));
  std::string result;
  if (arguments.Has("snapshot")) {
    ASSIGN_OR_RETURN(*request.mutable_snapshot(),
                     ResolveName(Kind::kSnapshot, arguments.Text("snapshot"),
                                 SplitName(request.subscription()).project));
    result = "is back at the snapshot " + ShortName(request.snapshot());
  } else if (arguments.Has("time") || arguments.Has("ago") || arguments.Has("purge")) {
    ASSIGN_OR_RETURN(const absl::Time time, ReadTime(arguments));
    *request.mutable_time() = ToProto(time);
    result = time > absl::Now()
                 ? "purged"
                 : "is at " + absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
  } else {
    return absl::InvalidArgumentError("seek needs one of --snapshot, --time, --ago and --purge");
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  ASSIGN_OR_RETURN(const Resource found, connection->Call(&BrokerClient::Get, Kind::kSubscription,
                                                          request.subscription()));
  RETURN_IF_ERROR(connection->Call(&BrokerClient::SeekWithoutId, request));

  const auto& subscription = std::get<pubsub::Subscription>(found);
  if (request.has_time() && FromProto(request.time()) < absl::Now() &&
      !subscription.retain_acked_messages() &&
      !subscription.has_topic_message_retention_duration()) {
    Note("acknowledged messages do not come back, since neither it nor its topic retains them");
  }
  return Print(absl::StrCat("subscription ", ShortName(request.subscription()), " ", result, "\n"));
}

}  // namespace

Command SeekCommand() {
  return {.name = "seek",
          .summary = "Move a subscription to a snapshot or a time, to replay or to purge",
          .details =
              "Messages published before the time become acknowledged, and the retained ones\n"
              "from then on unacknowledged.",
          .examples = {"tidings seek shop/ledger --snapshot before-audit",
                       "tidings seek shop/ledger --ago 1h30m",
                       "tidings seek shop/ledger --time 2026-01-31T09:00:00Z"},
          .operands = {{"SUBSCRIPTION", Takes::kSubscription}},
          .flags = {{.name = "snapshot",
                     .takes = Takes::kSnapshot,
                     .value_name = "NAME",
                     .help = "To a snapshot; an id is in the subscription's project"},
                    {.name = "time",
                     .takes = Takes::kText,
                     .value_name = "TIME",
                     .help = "To an RFC 3339 time",
                     .excludes = {"snapshot"}},
                    {.name = "ago",
                     .takes = Takes::kDuration,
                     .value_name = "DURATION",
                     .help = "To this long before now",
                     .excludes = {"snapshot", "time"}},
                    {.name = "purge",
                     .help = "Acknowledge the whole backlog",
                     .excludes = {"snapshot", "time", "ago"}}},
          .run = Seek};
}

}  // namespace tidings::cli
