#include "operator/broker_client/broker_client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <utility>

#include "common/grpc_status.h"
#include "common/status_macros.h"
#include "google/pubsub/v1/pubsub.grpc.pb.h"
#include "tidings/v1/admin.grpc.pb.h"

namespace tidings {
namespace {

using Publisher = pubsub::Publisher::Stub;
using Subscriber = pubsub::Subscriber::Stub;

constexpr std::chrono::seconds kCallTimeout{20};

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  // Autoscaling waits while the broker is away, so its return must be noticed soon.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);  // In fact the time to connect.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // The broker allows a ping every 10 s.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 12'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);  // The first update has every subscription.
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> Call(const std::stop_token& stop, Stub& stub,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  Response response;
  RETURN_IF_ERROR(FromGrpc((stub.*method)(&context, request, &response)));
  return response;
}

template <typename Request>
Request MaskedRequest(const std::vector<std::string>& fields) {
  Request request;
  for (const std::string& field : fields) request.mutable_update_mask()->add_paths(field);
  return request;
}

}  // namespace

struct BrokerClient::Stubs {
  explicit Stubs(const std::shared_ptr<grpc::Channel>& channel)
      : publisher(channel), subscriber(channel), admin(channel) {}

  Publisher publisher;
  Subscriber subscriber;
  v1::Admin::Stub admin;
};

BrokerClient::BrokerClient(const std::string& address, std::stop_token stop)
    : stop_(std::move(stop)), stubs_(std::make_unique<Stubs>(OpenChannel(address))) {}

BrokerClient::~BrokerClient() = default;

absl::StatusOr<Resource> BrokerClient::Get(Kind kind, const std::string& name) {
  if (kind == Kind::kTopic) {
    pubsub::GetTopicRequest request;
    request.set_topic(name);
    return Call(stop_, stubs_->publisher, &Publisher::GetTopic, request);
  }
  if (kind == Kind::kSubscription) {
    pubsub::GetSubscriptionRequest request;
    request.set_subscription(name);
    return Call(stop_, stubs_->subscriber, &Subscriber::GetSubscription, request);
  }
  pubsub::GetSnapshotRequest request;
  request.set_snapshot(name);
  return Call(stop_, stubs_->subscriber, &Subscriber::GetSnapshot, request);
}

absl::StatusOr<Resource> BrokerClient::Create(const Resource& resource, const std::string& parent) {
  if (const auto* topic = std::get_if<pubsub::Topic>(&resource)) {
    return Call(stop_, stubs_->publisher, &Publisher::CreateTopic, *topic);
  }
  if (const auto* subscription = std::get_if<pubsub::Subscription>(&resource)) {
    pubsub::Subscription request = *subscription;
    request.set_topic(parent);
    return Call(stop_, stubs_->subscriber, &Subscriber::CreateSubscription, request);
  }
  const auto& snapshot = std::get<pubsub::Snapshot>(resource);
  pubsub::CreateSnapshotRequest request;
  request.set_name(snapshot.name());
  request.set_subscription(parent);
  *request.mutable_labels() = snapshot.labels();
  return Call(stop_, stubs_->subscriber, &Subscriber::CreateSnapshot, request);
}

absl::StatusOr<Resource> BrokerClient::Update(const Resource& resource,
                                              const std::vector<std::string>& fields) {
  if (const auto* topic = std::get_if<pubsub::Topic>(&resource)) {
    auto request = MaskedRequest<pubsub::UpdateTopicRequest>(fields);
    *request.mutable_topic() = *topic;
    return Call(stop_, stubs_->publisher, &Publisher::UpdateTopic, request);
  }
  if (const auto* subscription = std::get_if<pubsub::Subscription>(&resource)) {
    auto request = MaskedRequest<pubsub::UpdateSubscriptionRequest>(fields);
    *request.mutable_subscription() = *subscription;
    return Call(stop_, stubs_->subscriber, &Subscriber::UpdateSubscription, request);
  }
  auto request = MaskedRequest<pubsub::UpdateSnapshotRequest>(fields);
  *request.mutable_snapshot() = std::get<pubsub::Snapshot>(resource);
  return Call(stop_, stubs_->subscriber, &Subscriber::UpdateSnapshot, request);
}

absl::Status BrokerClient::Delete(Kind kind, const std::string& name) {
  if (kind == Kind::kTopic) {
    pubsub::DeleteTopicRequest request;
    request.set_topic(name);
    return Call(stop_, stubs_->publisher, &Publisher::DeleteTopic, request).status();
  }
  if (kind == Kind::kSubscription) {
    pubsub::DeleteSubscriptionRequest request;
    request.set_subscription(name);
    return Call(stop_, stubs_->subscriber, &Subscriber::DeleteSubscription, request).status();
  }
  pubsub::DeleteSnapshotRequest request;
  request.set_snapshot(name);
  return Call(stop_, stubs_->subscriber, &Subscriber::DeleteSnapshot, request).status();
}

absl::StatusOr<bool> BrokerClient::Seek(const v1::SeekRequest& request) {
  ASSIGN_OR_RETURN(const v1::SeekResponse response,
                   Call(stop_, stubs_->admin, &v1::Admin::Stub::Seek, request));
  return response.performed();
}

absl::Status BrokerClient::WatchBacklog(
    const std::function<void(const v1::BacklogUpdate&)>& on_update) {
  grpc::ClientContext context;
  const std::stop_callback cancel(stop_, [&] { context.TryCancel(); });
  const auto stream = stubs_->admin.WatchBacklog(&context, {});
  for (v1::BacklogUpdate update; stream->Read(&update);) on_update(update);
  return FromGrpc(stream->Finish());
}

}  // namespace tidings
