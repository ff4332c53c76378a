#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/client/leases.h"
#include "cli/client/parallel.h"
#include "cli/commands/commands.h"
#include "cli/commands/redrive_batches.h"
#include "cli/commands/tail_label.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/figures.h"
#include "cli/terminal/progress.h"
#include "common/proto_time.h"
#include "common/status_macros.h"
#include "operator/loop/clock.h"

namespace tidings::cli {
namespace {

constexpr absl::Duration kPullWait = absl::Milliseconds(500);
constexpr absl::Duration kLongestLease = absl::Minutes(10);

// Republishes the messages that a subscription had at `cutoff`, by the broker's clock. A message
// that fails again comes back as a later one, so this ends however often that happens.
class Redriver {
 public:
  Redriver(Connection& connection, pubsub::Subscription source, std::string topic,
           absl::Time cutoff)
      : connection_(connection),
        source_(std::move(source)),
        topic_(std::move(topic)),
        cutoff_(cutoff) {}

  ~Redriver() { TrySetAckDeadline(connection_, source_.name(), set_aside_, absl::ZeroDuration()); }

  absl::Status Run(int64_t limit, absl::Duration patience);
  int64_t republished() const { return republished_; }

 private:
  bool IsDue(const pubsub::PubsubMessage& message) const {
    return FromProto(message.publish_time()) <= cutoff_;
  }

  absl::StatusOr<bool> IsAnyDue();
  absl::Status Republish(pubsub::PullResponse pulled);
  void NoteIfUnordered(const pubsub::PubsubMessage& message);

  Connection& connection_;
  const pubsub::Subscription source_;
  const std::string topic_;
  const absl::Time cutoff_;

  int64_t republished_ = 0;
  // Later messages that a Pull brought. They stay leased, or they would come with every Pull.
  std::vector<std::string> set_aside_;
  bool noted_unordered_ = false;
};

absl::Status Redriver::Run(int64_t limit, absl::Duration patience) {
  Progress progress("republished", "message");
  absl::Time give_up = MonotonicNow() + patience;
  while (republished_ < limit) {
    if (connection_.stop().stop_requested()) return absl::CancelledError();
    ASSIGN_OR_RETURN(const bool any_due, IsAnyDue());
    if (!any_due) break;
    ASSIGN_OR_RETURN(pubsub::PullResponse pulled,
                     connection_.Call(&BrokerClient::Pull, source_.name(),
                                      std::min(limit - republished_, kMaxMessagesPerCall),
                                      kPullWait, connection_.stop()));
    const int64_t before = republished_;
    RETURN_IF_ERROR(Republish(std::move(pulled)));
    progress.Advance(republished_ - before);
    if (republished_ > before) {
      give_up = MonotonicNow() + patience;
    } else if (MonotonicNow() >= give_up) {
      return absl::FailedPreconditionError(
          "some messages are left, leased to another subscriber or waiting out a retry delay; "
          "redrive again later, or with a longer --wait");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Redriver::IsAnyDue() {
  v1::PeekRequest request;
  request.set_subscription(source_.name());
  request.set_max_messages(1);
  for (;;) {
    ASSIGN_OR_RETURN(const v1::PeekResponse page, connection_.Call(&BrokerClient::Peek, request));
    if (!page.messages().empty()) return IsDue(page.messages(0));
    if (page.next_page_token().empty()) return false;
    request.set_page_token(page.next_page_token());
  }
}

absl::Status Redriver::Republish(pubsub::PullResponse pulled) {
  std::vector<std::string> ack_ids;
  std::vector<pubsub::PubsubMessage> letters;
  const size_t set_aside_before = set_aside_.size();
  for (pubsub::ReceivedMessage& received : *pulled.mutable_received_messages()) {
    if (IsDue(received.message())) {
      NoteIfUnordered(received.message());
      ack_ids.push_back(received.ack_id());
      letters.push_back(std::move(*received.mutable_message()));
    } else {
      set_aside_.push_back(received.ack_id());
    }
  }
  TrySetAckDeadline(connection_, source_.name(),
                    absl::MakeSpan(set_aside_).subspan(set_aside_before), kLongestLease);

  std::mutex mutex;
  std::vector<bool> done(letters.size());
  Leases leases(connection_, source_.name(), std::move(ack_ids));
  const std::vector<RedriveBatch> batches = BatchForRedrive(std::move(letters), topic_);
  absl::Status status = InParallel(batches.size(), connection_.stop(), [&](size_t i) {
    RETURN_IF_ERROR(connection_.Call(&BrokerClient::Publish, batches[i].request).status());
    const std::lock_guard lock(mutex);
    for (const size_t source : batches[i].sources) done[source] = true;
    return absl::OkStatus();
  });
  republished_ += std::ranges::count(done, true);
  status.Update(leases.Settle(done));
  return status;
}

void Redriver::NoteIfUnordered(const pubsub::PubsubMessage& message) {
  if (message.ordering_key().empty() || source_.enable_message_ordering() ||
      std::exchange(noted_unordered_, true)) {
    return;
  }
  Note(absl::StrCat(ShortName(source_.name()),
                    " has no enableMessageOrdering, so a key's order is not guaranteed"));
}

// A tail shows messages and keeps none. Its subscription is always in the topic's project.
absl::Status RefuseIfOnlyTailed(Connection& connection, const std::string& topic) {
  ASSIGN_OR_RETURN(const auto resources,
                   connection.List(Kind::kSubscription, SplitName(topic).project));
  std::string tail;
  for (const Resource& resource : resources) {
    const auto& subscription = std::get<pubsub::Subscription>(resource);
    if (subscription.topic() != topic || subscription.detached()) continue;
    if (!subscription.labels().contains(kTailLabel)) return absl::OkStatus();
    tail = subscription.name();
  }
  if (tail.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      ShortName(topic), " has no subscription in its project but a tail's, ", ShortName(tail),
      ", so the messages could be lost; create one, or stop the tail"));
}

absl::Status CheckDestination(Connection& connection, const pubsub::Subscription& source,
                              const std::string& name) {
  if (name == source.topic()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--to is ", ShortName(name),
                     ", the dead-letter topic itself; name the topic that the "
                     "messages were first published to"));
  }
  ASSIGN_OR_RETURN(const Resource topic, connection.Call(&BrokerClient::Get, Kind::kTopic, name));
  if (Retention(topic) > absl::ZeroDuration()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool subscribed, connection.Call(&BrokerClient::HasSubscriptions, name));
  if (subscribed) return RefuseIfOnlyTailed(connection, name);
  return absl::FailedPreconditionError(absl::StrCat(
      ShortName(name), " has no subscription, so the messages would be lost; create one first"));
}

absl::Status Redrive(const Arguments& arguments, const std::stop_token& stop) {
  if (!arguments.Has("to")) return absl::InvalidArgumentError("redrive needs --to and a topic");
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const std::string name,
                   target.Resolve(Kind::kSubscription, arguments.operands[0]));
  ASSIGN_OR_RETURN(const std::string topic,
                   ResolveName(Kind::kTopic, arguments.Text("to"), SplitName(name).project));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  ASSIGN_OR_RETURN(const Resource found,
                   connection->Call(&BrokerClient::Get, Kind::kSubscription, name));
  const auto& source = std::get<pubsub::Subscription>(found);
  RETURN_IF_ERROR(CheckDestination(*connection, source, topic));
  ASSIGN_OR_RETURN(const v1::BacklogUpdate backlogs, connection->ReadBacklogs());

  Redriver redriver(*connection, source, topic, FromProto(backlogs.time()));
  absl::Status status = redriver.Run(arguments.Has("limit") ? arguments.Count("limit") : INT64_MAX,
                                     arguments.Duration("wait"));
  status.Update(Print(absl::StrCat("republished ", Counted(redriver.republished(), "message"),
                                   " from ", ShortName(name), " to ", ShortName(topic), "\n")));
  return status;
}

}  // namespace

Command RedriveCommand() {
  return {.name = "redrive",
          .summary = "Republish the dead letters of a subscription to a topic",
          .details =
              "It takes the messages that are there when it starts, removes their\n"
              "CloudPubSubDeadLetter attributes, and acknowledges each once it is published.\n"
              "Every subscription of the topic gets them, not only the one that they failed on.",
          .examples = {"tidings redrive parcels/undeliverable --to scans",
                       "tidings redrive parcels/undeliverable --to scans --limit 1"},
          .operands = {{"SUBSCRIPTION", Takes::kSubscription}},
          .flags = {{.name = "to",
                     .takes = Takes::kTopic,
                     .value_name = "TOPIC",
                     .help = "Required; an id is in the subscription's project"},
                    {.name = "limit",
                     .takes = Takes::kCount,
                     .value_name = "N",
                     .help = "Stop after this many messages"},
                    {.name = "wait",
                     .takes = Takes::kDuration,
                     .value_name = "DURATION",
                     .help = "How long to wait for messages that others have leased",
                     .default_value = "15s"}},
          .run = Redrive};
}

}  // namespace tidings::cli
