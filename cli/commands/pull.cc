#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/commands/commands.h"
#include "cli/commands/consumer.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

absl::Status Pull(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const std::string subscription,
                   target.Resolve(Kind::kSubscription, arguments.operands[0]));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));

  const bool follow = arguments.Has("follow");
  const bool unlimited = arguments.Has("all") || (follow && !arguments.Has("limit"));
  const Consumption consumption{
      .subscription = subscription,
      .format = ChooseMessageFormat(arguments),
      .limit = unlimited ? INT64_MAX : arguments.Count("limit"),
      .patience = follow ? absl::InfiniteDuration() : arguments.Duration("wait")};
  ASSIGN_OR_RETURN(const int64_t count, Consume(*connection, consumption));
  if (count == 0) Note(absl::StrCat(ShortName(subscription), " has no message ready"));
  if (count == consumption.limit && !arguments.Has("limit")) {
    Note(absl::StrCat("stopped after ", count, "; --limit or --all takes more"));
  }
  return absl::OkStatus();
}

}  // namespace

Command PullCommand() {
  return {
      .name = "pull",
      .summary = "Print a subscription's messages, and acknowledge them",
      .details =
          "A message is acknowledged only once it has been written out. To look without\n"
          "taking, use `peek` or `tail`.",
      .examples = {"tidings pull shop/billing",
                   "tidings pull shop/billing --all -o json > orders.jsonl",
                   "tidings pull shop/billing --limit 1 --wait 30s -o raw > photo.jpg"},
      .operands = {{"SUBSCRIPTION", Takes::kSubscription}},
      .flags = {{.name = "limit",
                 .takes = Takes::kCount,
                 .value_name = "N",
                 .help = "Stop after this many messages",
                 .default_value = "10"},
                {.name = "all", .help = "Go on until no message is ready", .excludes = {"limit"}},
                {.name = "wait",
                 .takes = Takes::kDuration,
                 .value_name = "DURATION",
                 .help = "Wait this long for each next message",
                 .default_value = "0s"},
                {.name = "follow", .help = "Go on until interrupted", .excludes = {"wait"}},
                MessageFormatFlag()},
      .streams = true,
      .run = Pull};
}

}  // namespace tidings::cli
