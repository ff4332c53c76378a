#include <random>

#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/commands/commands.h"
#include "cli/commands/consumer.h"
#include "cli/commands/tail_label.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/escape.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

// The least that the API allows, so that one left behind by a crash costs little and then goes.
constexpr absl::Duration kRetention = absl::Minutes(10);
constexpr absl::Duration kTtl = absl::Hours(24);

pubsub::Subscription TemporarySubscription(const std::string& topic, const std::string& filter) {
  std::random_device random;
  const std::string id = absl::StrCat("tidings-tail-", absl::Hex(random(), absl::kZeroPad8),
                                      absl::Hex(random(), absl::kZeroPad8));
  pubsub::Subscription subscription;
  subscription.set_name(JoinName(Kind::kSubscription, {SplitName(topic).project, id}));
  subscription.set_filter(filter);
  subscription.set_enable_message_ordering(true);
  (*subscription.mutable_labels())[kTailLabel] = "tail";
  *subscription.mutable_message_retention_duration() = ToProto(kRetention);
  *subscription.mutable_expiration_policy()->mutable_ttl() = ToProto(kTtl);
  return subscription;
}

absl::Status Watch(Connection& connection, const pubsub::Subscription& subscription,
                   const std::string& topic, const Arguments& arguments) {
  const absl::Status created =
      connection.Call(&BrokerClient::Create, Resource(subscription), topic).status();
  // Only an earlier try of this call can have taken the name.
  if (!absl::IsAlreadyExists(created)) RETURN_IF_ERROR(created);
  Note(absl::StrCat("watching ", ShortName(topic), "; stop with Ctrl-C"));
  return Consume(connection,
                 {.subscription = subscription.name(),
                  .format = ChooseMessageFormat(arguments),
                  .limit = arguments.Has("limit") ? arguments.Count("limit") : INT64_MAX,
                  .patience = absl::InfiniteDuration()})
      .status();
}

absl::Status Tail(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const std::string topic, target.Resolve(Kind::kTopic, arguments.operands[0]));
  const std::string filter = arguments.Text("filter");
  if (ValidUtf8Length(filter) < filter.size()) {
    return absl::InvalidArgumentError("--filter must be UTF-8");
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));

  const pubsub::Subscription subscription = TemporarySubscription(topic, filter);
  absl::Status watched = Watch(*connection, subscription, topic, arguments);
  // A broker that has been given up on gets one try, and no second wait.
  const absl::Status deleted =
      absl::IsUnavailable(watched)
          ? connection->client().Delete(Kind::kSubscription, subscription.name())
          : connection->Call(&BrokerClient::Delete, Kind::kSubscription, subscription.name());
  if (!deleted.ok() && !absl::IsNotFound(deleted) && !absl::IsInvalidArgument(deleted)) {
    Note(absl::StrCat("could not delete the subscription ", ShortName(subscription.name()),
                      ", which expires after a day without use"));
  }
  return watched;
}

}  // namespace

Command TailCommand() {
  return {.name = "tail",
          .summary = "Watch what is published to a topic, without touching its subscriptions",
          .details = "It reads through a temporary subscription, which it deletes when it ends.",
          .examples = {"tidings tail shop/orders",
                       R"(tidings tail shop/orders --filter 'attributes.region = "eu"' -o json)"},
          .operands = {{"TOPIC", Takes::kTopic}},
          .flags = {{.name = "filter",
                     .takes = Takes::kText,
                     .value_name = "FILTER",
                     .help = "Show only the messages that match this Pub/Sub filter"},
                    {.name = "limit",
                     .takes = Takes::kCount,
                     .value_name = "N",
                     .help = "Stop after this many messages"},
                    MessageFormatFlag()},
          .streams = true,
          .run = Tail};
}

}  // namespace tidings::cli
