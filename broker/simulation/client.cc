#include "broker/simulation/client.h"

#include <algorithm>

#include "common/check.h"
#include "common/proto_time.h"
#include "common/status_macros.h"
#include "google/protobuf/empty.pb.h"
#include "google/protobuf/text_format.h"
#include "google/rpc/error_details.pb.h"

namespace tidings {
namespace {

using google::protobuf::Empty;

const std::string kPublisher = "google.pubsub.v1.Publisher/";
const std::string kSubscriber = "google.pubsub.v1.Subscriber/";

std::string SubscriptionName(const std::string& id) { return "projects/shop/subscriptions/" + id; }
std::string SnapshotName(const std::string& id) { return "projects/shop/snapshots/" + id; }

template <typename Request>
Request OnSubscription(const std::string& id) {
  Request request;
  request.set_subscription(SubscriptionName(id));
  return request;
}

template <typename Request>
Request OnSnapshot(const std::string& id) {
  Request request;
  request.set_snapshot(SnapshotName(id));
  return request;
}

template <typename Request>
Request OnMessages(const std::string& subscription, const Received& messages) {
  auto request = OnSubscription<Request>(subscription);
  for (const pubsub::ReceivedMessage& message : messages) request.add_ack_ids(message.ack_id());
  return request;
}

}  // namespace

template <typename Response>
void Client::Send(const std::string& method, const google::protobuf::MessageLite& request,
                  Reply<Response> reply) {
  broker_.Send(method, request, [reply = std::move(reply)](const auto& wire) mutable {
    if (!wire.ok()) return reply(wire.status());
    Response response;
    CHECK(response.ParseFromString(*wire));
    reply(std::move(response));
  });
}

template <typename Result, typename Start>
absl::StatusOr<Result> Client::Await(Start start) {
  const auto outcome = std::make_shared<std::optional<absl::StatusOr<Result>>>();
  start([outcome](absl::StatusOr<Result> result) { *outcome = std::move(result); });
  broker_.RunUntil([&] { return outcome->has_value(); });
  return outcome->value_or(absl::DeadlineExceededError("the broker did not answer"));
}

absl::Status Client::CallForStatus(const std::string& method,
                                   const google::protobuf::MessageLite& request) {
  return Await<std::string>([&](auto reply) { broker_.Send(method, request, reply); }).status();
}

absl::Status Client::CreateTopic(const std::string& id, const std::string& settings) {
  pubsub::Topic topic;
  CHECK(google::protobuf::TextFormat::ParseFromString(settings, &topic));
  topic.set_name(TopicName(id));
  return CallForStatus(kPublisher + "CreateTopic", topic);
}

absl::Status Client::CreateSubscription(const std::string& id, const std::string& topic,
                                        const std::string& settings) {
  pubsub::Subscription subscription;
  CHECK(google::protobuf::TextFormat::ParseFromString(settings, &subscription));
  subscription.set_name(SubscriptionName(id));
  subscription.set_topic(TopicName(topic));
  return CallForStatus(kSubscriber + "CreateSubscription", subscription);
}

absl::Status Client::CreateSnapshot(const std::string& id, const std::string& subscription) {
  auto request = OnSubscription<pubsub::CreateSnapshotRequest>(subscription);
  request.set_name(SnapshotName(id));
  return CallForStatus(kSubscriber + "CreateSnapshot", request);
}

absl::Status Client::SetRetention(const std::string& subscription, absl::Duration retention) {
  const std::string path = "message_retention_duration";
  return UpdateSubscription(subscription, path,
                            absl::StrCat(path, " { ", ToProto(retention).ShortDebugString(), " }"));
}

absl::Status Client::UpdateSubscription(const std::string& id, const std::string& path,
                                        const std::string& settings) {
  pubsub::UpdateSubscriptionRequest request;
  CHECK(google::protobuf::TextFormat::ParseFromString(settings, request.mutable_subscription()));
  request.mutable_subscription()->set_name(SubscriptionName(id));
  request.mutable_update_mask()->add_paths(path);
  return CallForStatus(kSubscriber + "UpdateSubscription", request);
}

absl::Status Client::DeleteTopic(const std::string& id) {
  pubsub::DeleteTopicRequest request;
  request.set_topic(TopicName(id));
  return CallForStatus(kPublisher + "DeleteTopic", request);
}

absl::Status Client::DeleteSubscription(const std::string& id) {
  return CallForStatus(kSubscriber + "DeleteSubscription",
                       OnSubscription<pubsub::DeleteSubscriptionRequest>(id));
}

absl::Status Client::DeleteSnapshot(const std::string& id) {
  return CallForStatus(kSubscriber + "DeleteSnapshot",
                       OnSnapshot<pubsub::DeleteSnapshotRequest>(id));
}

absl::Status Client::Detach(const std::string& id) {
  return CallForStatus(kPublisher + "DetachSubscription",
                       OnSubscription<pubsub::DetachSubscriptionRequest>(id));
}

absl::Status Client::GetSubscription(const std::string& id) {
  return CallForStatus(kSubscriber + "GetSubscription",
                       OnSubscription<pubsub::GetSubscriptionRequest>(id));
}

absl::Status Client::GetSnapshot(const std::string& id) {
  return CallForStatus(kSubscriber + "GetSnapshot", OnSnapshot<pubsub::GetSnapshotRequest>(id));
}

absl::StatusOr<bool> Client::Seek(const std::string& subscription, const SeekTarget& target,
                                  const std::string& seek_id) {
  v1::SeekRequest request;
  request.set_id(seek_id);
  pubsub::SeekRequest& seek = *request.mutable_seek();
  seek.set_subscription(SubscriptionName(subscription));
  if (const auto* snapshot = std::get_if<std::string>(&target)) {
    seek.set_snapshot(SnapshotName(*snapshot));
  } else {
    *seek.mutable_time() = ToProto(std::get<absl::Time>(target));
  }
  ASSIGN_OR_RETURN(const v1::SeekResponse response, Await<v1::SeekResponse>([&](auto reply) {
                     Send<v1::SeekResponse>("tidings.v1.Admin/Seek", request, reply);
                   }));
  return response.performed();
}

void Client::Publish(const std::string& topic, const std::vector<std::string>& messages,
                     Reply<pubsub::PublishResponse> reply) {
  PublishMessages(topic, Keyed("", messages), std::move(reply));
}

absl::Status Client::Publish(const std::string& topic, const std::vector<std::string>& messages) {
  return PublishMessages(topic, Keyed("", messages));
}

void Client::PublishMessages(const std::string& topic, const Messages& messages,
                             Reply<pubsub::PublishResponse> reply) {
  pubsub::PublishRequest request;
  request.set_topic(TopicName(topic));
  request.mutable_messages()->Add(messages.begin(), messages.end());
  Send(kPublisher + "Publish", request, std::move(reply));
}

absl::Status Client::PublishMessages(const std::string& topic, const Messages& messages) {
  return Await<pubsub::PublishResponse>(
             [&](auto reply) { PublishMessages(topic, messages, reply); })
      .status();
}

void Client::Pull(const std::string& subscription, int most, Reply<Received> reply) {
  auto request = OnSubscription<pubsub::PullRequest>(subscription);
  request.set_max_messages(most);
  Send<pubsub::PullResponse>(
      kSubscriber + "Pull", request, [reply = std::move(reply)](const auto& response) mutable {
        if (!response.ok()) return reply(response.status());
        reply(Received(response->received_messages().begin(), response->received_messages().end()));
      });
}

absl::StatusOr<Received> Client::Pull(const std::string& subscription, int most) {
  return Await<Received>([&](auto reply) { Pull(subscription, most, reply); });
}

HangUp Client::Subscribe(const std::string& subscription, int most_outstanding,
                         Reply<Received> reader, const std::string& client_id) {
  auto request = OnSubscription<pubsub::StreamingPullRequest>(subscription);
  request.set_stream_ack_deadline_seconds(10);
  request.set_max_outstanding_messages(most_outstanding);
  request.set_client_id(client_id);
  return broker_.Open(
      kSubscriber + "StreamingPull", request,
      [reader = std::move(reader)](const auto& wire) mutable {
        if (!wire.ok()) return reader(wire.status());
        pubsub::StreamingPullResponse response;
        CHECK(response.ParseFromString(*wire));
        reader(Received(response.received_messages().begin(), response.received_messages().end()));
      });
}

absl::Status Client::Resize(uint32_t brokers) {
  v1::ResizeRequest request;
  request.set_brokers(brokers);
  return CallForStatus("tidings.v1.Admin/Resize", request);
}

absl::StatusOr<Received> Client::PullAll(const std::string& subscription) {
  for (Received all;;) {
    ASSIGN_OR_RETURN(const Received more, Pull(subscription, 1000));
    if (more.empty()) return all;
    all.insert(all.end(), more.begin(), more.end());
  }
}

absl::StatusOr<Messages> Client::Peek(const std::string& subscription, int page_size) {
  auto request = OnSubscription<v1::PeekRequest>(subscription);
  request.set_max_messages(page_size);
  for (Messages all;;) {
    ASSIGN_OR_RETURN(const v1::PeekResponse page, Await<v1::PeekResponse>([&](auto reply) {
                       Send<v1::PeekResponse>("tidings.v1.Admin/Peek", request, reply);
                     }));
    if (page.messages_size() > page_size) return absl::InternalError("a page is too long");
    all.insert(all.end(), page.messages().begin(), page.messages().end());
    if (page.next_page_token().empty()) return all;
    request.set_page_token(page.next_page_token());
  }
}

void Client::Ack(const std::string& subscription, const Received& messages, Done done) {
  Send<Empty>(kSubscriber + "Acknowledge",
              OnMessages<pubsub::AcknowledgeRequest>(subscription, messages),
              [done = std::move(done)](const auto& response) mutable { done(response.status()); });
}

absl::Status Client::Ack(const std::string& subscription, const Received& messages) {
  return CallForStatus(kSubscriber + "Acknowledge",
                       OnMessages<pubsub::AcknowledgeRequest>(subscription, messages));
}

void Client::SetDeadline(const std::string& subscription, const Received& messages, int seconds,
                         Done done) {
  auto request = OnMessages<pubsub::ModifyAckDeadlineRequest>(subscription, messages);
  request.set_ack_deadline_seconds(seconds);
  Send<Empty>(kSubscriber + "ModifyAckDeadline", request,
              [done = std::move(done)](const auto& response) mutable { done(response.status()); });
}

absl::Status Client::SetDeadline(const std::string& subscription, const Received& messages,
                                 int seconds) {
  auto request = OnMessages<pubsub::ModifyAckDeadlineRequest>(subscription, messages);
  request.set_ack_deadline_seconds(seconds);
  return CallForStatus(kSubscriber + "ModifyAckDeadline", request);
}

std::optional<v1::RegionBacklog> Client::Backlog(const std::string& subscription) {
  broker_.RunFor(absl::Milliseconds(300));
  const v1::SubscriptionBacklog report = Reports()[subscription];
  return report.regions().empty() ? std::nullopt : std::optional(report.regions(0));
}

std::map<std::string, v1::SubscriptionBacklog> Client::Reports() {
  const absl::StatusOr<v1::BacklogUpdate> all =
      Await<v1::BacklogUpdate>([&](auto reply) { broker_.ReadBacklogs(reply); });
  std::map<std::string, v1::SubscriptionBacklog> reports;
  for (const v1::SubscriptionBacklog& report : all.value().changed()) {
    reports[report.subscription().substr(SubscriptionName("").size())] = report;
  }
  return reports;
}

std::string TopicName(const std::string& id) { return "projects/shop/topics/" + id; }

RefusedIds RefusedIn(const absl::Status& status) {
  const auto payload = status.GetPayload("type.googleapis.com/google.rpc.ErrorInfo");
  google::rpc::ErrorInfo info;
  if (!payload || !info.ParseFromString(std::string(*payload))) return {};
  if (info.reason() != "EXACTLY_ONCE_ACKID_FAILURE") return {};
  return {info.metadata().begin(), info.metadata().end()};
}

Messages Keyed(const std::string& key, const std::vector<std::string>& data) {
  Messages messages;
  for (const std::string& each : data) {
    messages.emplace_back().set_data(each);
    messages.back().set_ordering_key(key);
  }
  return messages;
}

std::vector<std::string> DataInOrder(const Received& messages) {
  std::vector<std::string> data;
  for (const pubsub::ReceivedMessage& received : messages) {
    data.push_back(received.message().data());
  }
  return data;
}

std::vector<std::string> DataOf(const Received& messages) {
  std::vector<std::string> data = DataInOrder(messages);
  std::ranges::sort(data);
  return data;
}

}  // namespace tidings
