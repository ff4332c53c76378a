#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/client/leases.h"
#include "cli/commands/commands.h"
#include "cli/commands/message_format.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

absl::Status Peek(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  v1::PeekRequest request;
  ASSIGN_OR_RETURN(*request.mutable_subscription(),
                   target.Resolve(Kind::kSubscription, arguments.operands[0]));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));

  const MessageFormat format = ChooseMessageFormat(arguments);
  const int64_t limit = arguments.Has("all") ? INT64_MAX : arguments.Count("limit");
  Progress progress("read", "message");
  int64_t count = 0;
  do {
    if (stop.stop_requested()) return absl::CancelledError();
    request.set_max_messages(std::min(limit - count, kMaxMessagesPerCall));
    ASSIGN_OR_RETURN(const v1::PeekResponse page, connection->Call(&BrokerClient::Peek, request));
    std::vector<std::string> records;
    for (const auto& message : page.messages()) records.push_back(FormatMessage(format, message));
    RETURN_IF_ERROR(PrintRecords(records, stop).status);
    count += page.messages_size();
    progress.Advance(page.messages_size());
    request.set_page_token(page.next_page_token());
  } while (count < limit && !request.page_token().empty());

  if (count == 0) Note(absl::StrCat(ShortName(request.subscription()), " has no backlog"));
  if (!request.page_token().empty() && !arguments.Has("limit")) {
    Note(absl::StrCat("stopped after ", count, "; --limit or --all shows more"));
  }
  return absl::OkStatus();
}

}  // namespace

Command PeekCommand() {
  return {.name = "peek",
          .summary = "Show a subscription's backlog, oldest first, without leasing it",
          .details =
              "It shows leased messages too, costs no delivery attempt, and works on a push\n"
              "subscription.",
          .examples = {"tidings peek shop/billing",
                       "tidings peek shop/billing --all -o json | jq -r .attributes.region"},
          .operands = {{"SUBSCRIPTION", Takes::kSubscription}},
          .flags = {{.name = "limit",
                     .takes = Takes::kCount,
                     .value_name = "N",
                     .help = "Stop after this many messages",
                     .default_value = "10"},
                    {.name = "all", .help = "Show the whole backlog", .excludes = {"limit"}},
                    MessageFormatFlag()},
          .streams = true,
          .run = Peek};
}

}  // namespace tidings::cli
