#include <algorithm>

#include "broker/api/delivery_wire.h"
#include "broker/api/handlers.h"
#include "broker/rules/delivery_rules.h"
#include "broker/rules/publish_request.h"
#include "broker/runtime/join.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using enum ResourceKind;

constexpr absl::Duration kLongestPullWait = absl::Seconds(20);
constexpr absl::Duration kPullReplyMargin = absl::Milliseconds(500);

class WaitingPull final : public Receiver {
 public:
  WaitingPull(uint64_t cluster_id, CursorId subscription, Call& call)
      : cluster_id_(cluster_id), subscription_(subscription), call_(call) {}

  bool Deliver(const std::vector<Leased>& messages) override {
    if (call_.IsCancelled()) {
      call_.Finish(absl::CancelledError());
      return false;
    }
    call_.Finish(EncodeReceivedMessages(cluster_id_, subscription_, messages));
    return true;
  }

  void Close(const absl::Status& status) override { call_.Finish(status); }

 private:
  const uint64_t cluster_id_;
  const CursorId subscription_;
  Call& call_;
};

std::string EncodeMessageIds(uint64_t first, size_t count) {
  google::protobuf::Arena arena;
  auto& response = *google::protobuf::Arena::CreateMessage<pubsub::PublishResponse>(&arena);
  for (size_t i = 0; i < count; ++i) {
    response.add_message_ids(absl::StrCat(first + i * kMessageIdStep));
  }
  return response.SerializeAsString();
}

absl::Status Publish(Node& node, absl::string_view request, Call& call) {
  ASSIGN_OR_RETURN(const PublishBatch batch, ReadPublishRequest(request));
  ASSIGN_OR_RETURN(ResourcePtr topic, node.directory().Find(kTopic, batch.topic));
  node.publishes().Publish(topic, batch.messages,
                           [&node, &call, topic, count = batch.messages.size()](
                               const absl::StatusOr<uint64_t>& first_id) {
                             if (first_id.ok())
                               return call.Finish(EncodeMessageIds(*first_id, count));
                             if (!absl::IsNotFound(first_id.status()))
                               return call.Finish(first_id.status());
                             node.catalog_calls().ExplainMissing(topic, FinishEmpty(call));
                           });
  return absl::OkStatus();
}

// An empty reply has to arrive before the caller gives up.
absl::Duration PullWait(const pubsub::PullRequest& request, absl::Duration time_left) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  if (request.return_immediately()) return absl::ZeroDuration();
#pragma GCC diagnostic pop
  return std::clamp(std::max(time_left - kPullReplyMargin, time_left / 2), absl::ZeroDuration(),
                    kLongestPullWait);
}

absl::Status Pull(Node& node, const pubsub::PullRequest& request, Call& call) {
  RETURN_IF_ERROR(CheckPull(request));
  ASSIGN_OR_RETURN(const ResourcePtr subscription,
                   node.directory().Find(kSubscription, request.subscription()));
  const DeliveryRouter::Attachment attachment = node.deliveries().NewAttachment(*subscription);
  node.deliveries().Attach(
      attachment, subscription,
      std::make_shared<WaitingPull>(node.cluster_id(), attachment.subscription, call),
      {.lease = absl::Seconds(subscription->subscription().ack_deadline_seconds()),
       .max_outstanding = {request.max_messages(), ReceiverOptions::kUnlimited},
       .wait = PullWait(request, call.TimeLeft())});
  return absl::OkStatus();
}

// Calls use(subscription, deliveries, done) with the request's ack ids.
absl::Status OnAckIds(Node& node, const auto& request, Call& call, auto use) {
  ASSIGN_OR_RETURN(const ResourcePtr subscription,
                   node.directory().Find(kSubscription, request.subscription()));
  AckIdReader reader(node.cluster_id(), *subscription);
  ASSIGN_OR_RETURN(DeliveryRefs deliveries, reader.ReadAll("ack_ids", request.ack_ids()));
  Join join(FinishEmpty(call));
  if (reader.has_seen_later_subscription())
    node.catalog_calls().CheckNotRemade(subscription, join.Add());
  use(*subscription, std::move(deliveries), join.Add());
  return absl::OkStatus();
}

absl::Status Acknowledge(Node& node, const pubsub::AcknowledgeRequest& request, Call& call) {
  RETURN_IF_ERROR(CheckAcknowledge(request));
  return OnAckIds(node, request, call, std::bind_front(&DeliveryRouter::Ack, &node.deliveries()));
}

absl::Status ModifyAckDeadline(Node& node, const pubsub::ModifyAckDeadlineRequest& request,
                               Call& call) {
  RETURN_IF_ERROR(CheckModifyAckDeadline(request));
  return OnAckIds(node, request, call, [&](const auto& subscription, auto deliveries, Done done) {
    node.deliveries().ModifyLeases(subscription, std::move(deliveries),
                                   absl::Seconds(request.ack_deadline_seconds()), std::move(done));
  });
}

}  // namespace

Handlers MessageHandlers(Node& node) {
  return {
      {"google.pubsub.v1.Publisher/Publish", std::bind_front(Publish, std::ref(node))},
      {"google.pubsub.v1.Subscriber/Pull", OnNode(node, Pull)},
      {"google.pubsub.v1.Subscriber/Acknowledge", OnNode(node, Acknowledge)},
      {"google.pubsub.v1.Subscriber/ModifyAckDeadline", OnNode(node, ModifyAckDeadline)},
  };
}

}  // namespace tidings
