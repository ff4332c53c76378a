#include "operator/broker_client/broker_client.h"

#include <grpcpp/channel.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "common/grpc_status.h"
#include "common/status_macros.h"
#include "google/pubsub/v1/pubsub.grpc.pb.h"
#include "operator/broker_client/open_channel.h"
#include "operator/loop/clock.h"
#include "tidings/v1/admin.grpc.pb.h"

namespace tidings {
namespace {

using Admin = v1::Admin::Stub;
using Publisher = pubsub::Publisher::Stub;
using Subscriber = pubsub::Subscriber::Stub;

constexpr absl::Duration kClusterCallTimeout = absl::Seconds(2);
constexpr int kMaxConnectionsPerCall = 3;
constexpr int kPageSize = 1000;

// A broker with nothing to give answers a Pull this long before its deadline, or after 20 s.
constexpr absl::Duration kPullReplyMargin = absl::Milliseconds(500);
constexpr absl::Duration kLongestPull = absl::Seconds(25);

// A broker sends an update every 250 ms. The first is large, and may wait for the connection.
constexpr absl::Duration kLongestSilence = absl::Seconds(1);
constexpr absl::Duration kLongestFirstSilence = absl::Seconds(3);

template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> Send(const std::shared_ptr<grpc::Channel>& channel,
                              grpc::ClientContext& context,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request) {
  Response response;
  RETURN_IF_ERROR(FromGrpc((Stub(channel).*method)(&context, request, &response)));
  return response;
}

template <typename Request>
Request MaskedRequest(const std::vector<std::string>& fields) {
  Request request;
  for (const std::string& field : fields) request.mutable_update_mask()->add_paths(field);
  return request;
}

}  // namespace

struct BrokerClient::Connection {
  explicit Connection(std::shared_ptr<grpc::Channel> opened) : channel(std::move(opened)) {}

  const std::shared_ptr<grpc::Channel> channel;
  std::stop_source replaced;
};

BrokerClient::BrokerClient(std::string address, std::stop_token stop, absl::Duration call_timeout)
    : address_(std::move(address)),
      stop_(std::move(stop)),
      call_timeout_(call_timeout),
      connection_(std::make_shared<Connection>(OpenChannel(address_))) {}

BrokerClient::~BrokerClient() = default;

std::shared_ptr<BrokerClient::Connection> BrokerClient::connection() {
  const std::lock_guard lock(mutex_);
  return connection_;
}

absl::Status BrokerClient::Connect(absl::Duration timeout) {
  return AwaitConnection(*connection()->channel, timeout);
}

void BrokerClient::Reconnect() {
  auto other = std::make_shared<Connection>(OpenAnsweringChannel(address_, stop_));
  {
    const std::lock_guard lock(mutex_);
    connection_.swap(other);
  }
  other->replaced.request_stop();
}

// Sending a call again is safe: at worst a create finds that its resource exists, or a message is
// published twice.
template <typename Method, typename Request>
auto BrokerClient::Call(Method method, const Request& request,
                        std::optional<absl::Duration> timeout, const std::stop_token& cancel) {
  const auto deadline = absl::ToChronoTime(absl::Now() + timeout.value_or(call_timeout_));
  for (int attempt = 1;; ++attempt) {
    const std::shared_ptr<Connection> used = connection();
    grpc::ClientContext context;
    context.set_deadline(deadline);
    const std::stop_callback on_stop(stop_, [&] { context.TryCancel(); });
    const std::stop_callback on_cancel(cancel, [&] { context.TryCancel(); });
    const std::stop_callback on_replaced(used->replaced.get_token(), [&] { context.TryCancel(); });
    auto response = Send(used->channel, context, method, request);
    const bool given_up = stop_.stop_requested() || cancel.stop_requested();
    if (!absl::IsCancelled(response.status()) || given_up) return response;
    if (attempt == kMaxConnectionsPerCall) {
      response = absl::UnavailableError("no broker stayed connected for long enough to answer");
      return response;
    }
  }
}

absl::StatusOr<Resource> BrokerClient::Get(Kind kind, const std::string& name) {
  if (kind == Kind::kTopic) {
    pubsub::GetTopicRequest request;
    request.set_topic(name);
    return Call(&Publisher::GetTopic, request);
  }
  if (kind == Kind::kSubscription) {
    pubsub::GetSubscriptionRequest request;
    request.set_subscription(name);
    return Call(&Subscriber::GetSubscription, request);
  }
  pubsub::GetSnapshotRequest request;
  request.set_snapshot(name);
  return Call(&Subscriber::GetSnapshot, request);
}

absl::StatusOr<std::string> BrokerClient::List(Kind kind, const std::string& project,
                                               const std::string& page_token,
                                               std::vector<Resource>& resources) {
  const auto list = [&](auto method, auto request, auto items_of) -> absl::StatusOr<std::string> {
    request.set_project(project);
    request.set_page_size(kPageSize);
    request.set_page_token(page_token);
    ASSIGN_OR_RETURN(auto page, Call(method, request));
    for (const auto& item : items_of(page)) resources.emplace_back(item);
    return page.next_page_token();
  };
  if (kind == Kind::kTopic) {
    return list(&Publisher::ListTopics, pubsub::ListTopicsRequest(),
                [](const auto& page) -> auto& { return page.topics(); });
  }
  if (kind == Kind::kSubscription) {
    return list(&Subscriber::ListSubscriptions, pubsub::ListSubscriptionsRequest(),
                [](const auto& page) -> auto& { return page.subscriptions(); });
  }
  return list(&Subscriber::ListSnapshots, pubsub::ListSnapshotsRequest(),
              [](const auto& page) -> auto& { return page.snapshots(); });
}

absl::StatusOr<bool> BrokerClient::HasSubscriptions(const std::string& topic) {
  pubsub::ListTopicSubscriptionsRequest request;
  request.set_topic(topic);
  request.set_page_size(1);
  ASSIGN_OR_RETURN(const auto page, Call(&Publisher::ListTopicSubscriptions, request));
  return !page.subscriptions().empty();
}

absl::StatusOr<Resource> BrokerClient::Create(const Resource& resource, const std::string& parent) {
  if (const auto* topic = std::get_if<pubsub::Topic>(&resource)) {
    return Call(&Publisher::CreateTopic, *topic);
  }
  if (const auto* subscription = std::get_if<pubsub::Subscription>(&resource)) {
    pubsub::Subscription request = *subscription;
    request.set_topic(parent);
    return Call(&Subscriber::CreateSubscription, request);
  }
  const auto& snapshot = std::get<pubsub::Snapshot>(resource);
  pubsub::CreateSnapshotRequest request;
  request.set_name(snapshot.name());
  request.set_subscription(parent);
  *request.mutable_labels() = snapshot.labels();
  return Call(&Subscriber::CreateSnapshot, request);
}

absl::StatusOr<Resource> BrokerClient::Update(const Resource& resource,
                                              const std::vector<std::string>& fields) {
  if (const auto* topic = std::get_if<pubsub::Topic>(&resource)) {
    auto request = MaskedRequest<pubsub::UpdateTopicRequest>(fields);
    *request.mutable_topic() = *topic;
    return Call(&Publisher::UpdateTopic, request);
  }
  if (const auto* subscription = std::get_if<pubsub::Subscription>(&resource)) {
    auto request = MaskedRequest<pubsub::UpdateSubscriptionRequest>(fields);
    *request.mutable_subscription() = *subscription;
    return Call(&Subscriber::UpdateSubscription, request);
  }
  auto request = MaskedRequest<pubsub::UpdateSnapshotRequest>(fields);
  *request.mutable_snapshot() = std::get<pubsub::Snapshot>(resource);
  return Call(&Subscriber::UpdateSnapshot, request);
}

absl::Status BrokerClient::Delete(Kind kind, const std::string& name) {
  if (kind == Kind::kTopic) {
    pubsub::DeleteTopicRequest request;
    request.set_topic(name);
    return Call(&Publisher::DeleteTopic, request).status();
  }
  if (kind == Kind::kSubscription) {
    pubsub::DeleteSubscriptionRequest request;
    request.set_subscription(name);
    return Call(&Subscriber::DeleteSubscription, request).status();
  }
  pubsub::DeleteSnapshotRequest request;
  request.set_snapshot(name);
  return Call(&Subscriber::DeleteSnapshot, request).status();
}

absl::StatusOr<bool> BrokerClient::Seek(const v1::SeekRequest& request) {
  ASSIGN_OR_RETURN(const v1::SeekResponse response, Call(&Admin::Seek, request));
  return response.performed();
}

absl::Status BrokerClient::SeekWithoutId(const pubsub::SeekRequest& request) {
  return Call(&Subscriber::Seek, request).status();
}

absl::StatusOr<pubsub::PublishResponse> BrokerClient::Publish(
    const pubsub::PublishRequest& request) {
  return Call(&Publisher::Publish, request);
}

absl::StatusOr<pubsub::PullResponse> BrokerClient::Pull(const std::string& subscription,
                                                        int max_messages, absl::Duration wait,
                                                        const std::stop_token& cancel) {
  pubsub::PullRequest request;
  request.set_subscription(subscription);
  request.set_max_messages(max_messages);
  if (wait > absl::ZeroDuration()) {
    const absl::Duration timeout = std::min(wait + kPullReplyMargin, kLongestPull);
    auto response = Call(&Subscriber::Pull, request, timeout, cancel);
    // A busy broker may miss so tight a deadline. A frozen one misses the next too.
    if (!absl::IsDeadlineExceeded(response.status())) return response;
  }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  request.set_return_immediately(true);
#pragma GCC diagnostic pop
  return Call(&Subscriber::Pull, request, call_timeout_, cancel);
}

absl::Status BrokerClient::Acknowledge(const std::string& subscription,
                                       absl::Span<const std::string> ack_ids) {
  pubsub::AcknowledgeRequest request;
  request.set_subscription(subscription);
  request.mutable_ack_ids()->Add(ack_ids.begin(), ack_ids.end());
  return Call(&Subscriber::Acknowledge, request).status();
}

absl::Status BrokerClient::ModifyAckDeadline(const std::string& subscription,
                                             absl::Span<const std::string> ack_ids,
                                             absl::Duration deadline) {
  pubsub::ModifyAckDeadlineRequest request;
  request.set_subscription(subscription);
  request.mutable_ack_ids()->Add(ack_ids.begin(), ack_ids.end());
  request.set_ack_deadline_seconds(absl::ToInt64Seconds(deadline));
  return Call(&Subscriber::ModifyAckDeadline, request).status();
}

absl::StatusOr<v1::PeekResponse> BrokerClient::Peek(const v1::PeekRequest& request) {
  return Call(&Admin::Peek, request);
}

absl::StatusOr<v1::Cluster> BrokerClient::GetCluster() {
  return Call(&Admin::GetCluster, v1::GetClusterRequest(), kClusterCallTimeout);
}

absl::StatusOr<v1::Cluster> BrokerClient::Resize(uint32_t brokers) {
  v1::ResizeRequest request;
  request.set_brokers(brokers);
  return Call(&Admin::Resize, request, kClusterCallTimeout);
}

absl::Status BrokerClient::WatchBacklog(
    const std::function<void(const v1::BacklogUpdate&)>& on_update, const std::stop_token& cancel) {
  grpc::ClientContext context;
  const std::stop_callback on_stop(stop_, [&] { context.TryCancel(); });
  const std::stop_callback on_cancel(cancel, [&] { context.TryCancel(); });
  std::atomic<int64_t> due_nanos = absl::ToUnixNanos(MonotonicNow() + kLongestFirstSilence);
  const auto overdue = [&] { return absl::ToUnixNanos(MonotonicNow()) > due_nanos; };
  const std::jthread watchdog([&](const std::stop_token& done) {
    while (SleepFor(kLongestSilence / 10, done)) {
      if (overdue()) return context.TryCancel();
    }
  });

  Admin admin(connection()->channel);
  const auto stream = admin.WatchBacklog(&context, {});
  for (v1::BacklogUpdate update; stream->Read(&update);) {
    due_nanos = INT64_MAX;  // A slow reader is no silent broker.
    on_update(update);
    due_nanos = absl::ToUnixNanos(MonotonicNow() + kLongestSilence);
  }
  const absl::Status end = FromGrpc(stream->Finish());
  return overdue() ? absl::UnavailableError("the broker has gone silent") : end;
}

}  // namespace tidings
