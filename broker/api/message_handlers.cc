#include <algorithm>

#include "broker/api/ack_batch.h"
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
  node.publishes().Publish(
      topic, batch.ordering_key, batch.messages,
      [&node, &call, topic,
       count = batch.messages.size()](const absl::StatusOr<uint64_t>& first_id) {
        if (first_id.ok()) return call.Finish(EncodeMessageIds(*first_id, count));
        if (!absl::IsNotFound(first_id.status())) return call.Finish(first_id.status());
        node.catalog_calls().ExplainMissing(topic, FinishEmpty(call));
      },
      [&call] { return call.IsCancelled(); });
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
  RETURN_IF_ERROR(CheckReceiver(ReceiverKind::kPull, *subscription));
  const DeliveryRouter::Attachment attachment = node.deliveries().NewAttachment(*subscription);
  node.deliveries().Attach(
      attachment, subscription,
      std::make_shared<WaitingPull>(node.cluster_id(), attachment.subscription, call),
      {.kind = ReceiverKind::kPull,
       .lease = absl::Seconds(subscription->subscription().ack_deadline_seconds()),
       .max_outstanding = {request.max_messages(), ReceiverOptions::kUnlimited},
       .wait = PullWait(request, call.TimeLeft())});
  return absl::OkStatus();
}

absl::Status SettleAll(Node& node, const std::string& name, const Settlement& settlement,
                       AckIds& ids, Call& call) {
  ASSIGN_OR_RETURN(const ResourcePtr subscription, node.directory().Find(kSubscription, name));
  RETURN_IF_ERROR(CheckAttached(*subscription));
  AckBatch batch(node, subscription, settlement);
  for (int i = 0; i < ids.size(); ++i) {
    // With exactly-once delivery each id has its own outcome.
    const absl::Status added = batch.Add("ack_ids", i, std::move(ids[i]));
    if (!subscription->subscription().enable_exactly_once_delivery()) RETURN_IF_ERROR(added);
  }
  std::move(batch).Settle([&call](const AckOutcome& outcome) {
    FinishEmpty(call)(outcome.ToStatus(call.RoomForDetails()));
  });
  return absl::OkStatus();
}

absl::Status Acknowledge(Node& node, pubsub::AcknowledgeRequest request, Call& call) {
  RETURN_IF_ERROR(CheckAcknowledge(request));
  return SettleAll(node, request.subscription(), {Settlement::Kind::kAck},
                   *request.mutable_ack_ids(), call);
}

absl::Status ModifyAckDeadline(Node& node, pubsub::ModifyAckDeadlineRequest request, Call& call) {
  RETURN_IF_ERROR(CheckModifyAckDeadline(request));
  return SettleAll(node, request.subscription(),
                   {Settlement::Kind::kSetDeadline, absl::Seconds(request.ack_deadline_seconds())},
                   *request.mutable_ack_ids(), call);
}

}  // namespace

Handlers MessageHandlers(Node& node) {
  return {
      {"google.pubsub.v1.Publisher/Publish", std::bind_front(Publish, std::ref(node))},
      {"google.pubsub.v1.Subscriber/Pull", OnNode(node, Pull)},
      {"google.pubsub.v1.Subscriber/Acknowledge", OnNode(node, Acknowledge)},
      {"google.pubsub.v1.Subscriber/ModifyAckDeadline", OnNode(node, ModifyAckDeadline)},
      {"tidings.v1.Admin/Peek", OnNode(node, Peek)},
  };
}

}  // namespace tidings
