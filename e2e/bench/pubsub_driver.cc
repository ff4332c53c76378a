#include "e2e/bench/pubsub_driver.h"

#include <atomic>
#include <deque>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "e2e/bench/order_check.h"
#include "e2e/bench/stream_subscriber.h"

namespace tidings::bench {
namespace {

constexpr char kDeadTopic[] = "projects/bench/topics/dead";
constexpr char kDeadSubscription[] = "projects/bench/subscriptions/dead";
constexpr int kAttempts = 5;
constexpr int kBackoffNanos = 10'000'000;
constexpr char kFilter[] =
    R"(attributes.region = "eu" AND hasPrefix(attributes.type, "order.") AND NOT attributes:test)";

pubsub::Subscription SubscriptionFor(const Settings& settings) {
  pubsub::Subscription subscription;
  subscription.set_name(kSubscription);
  subscription.set_topic(kTopic);
  subscription.set_ack_deadline_seconds(kAckDeadlineSeconds);
  subscription.set_enable_message_ordering(settings.ordering_keys > 0);
  subscription.set_enable_exactly_once_delivery(settings.exactly_once);
  subscription.set_retain_acked_messages(settings.retain_acked);
  if (settings.matching_one_in > 0) subscription.set_filter(kFilter);
  if (settings.failing_one_in > 0) {
    subscription.mutable_retry_policy()->mutable_minimum_backoff()->set_nanos(kBackoffNanos);
    subscription.mutable_retry_policy()->mutable_maximum_backoff()->set_nanos(kBackoffNanos);
    subscription.mutable_dead_letter_policy()->set_dead_letter_topic(kDeadTopic);
    subscription.mutable_dead_letter_policy()->set_max_delivery_attempts(kAttempts);
  }
  subscription.mutable_push_config()->set_push_endpoint(settings.push_endpoint);
  if (settings.unwrapped) subscription.mutable_push_config()->mutable_no_wrapper();
  return subscription;
}

template <typename Stub, typename Request, typename Response>
absl::Status CallNow(Stub& stub,
                     grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                     const Request& request) {
  UnaryCall<Response> call;
  return FromGrpc((stub.*method)(&call.context, request, &call.response));
}

absl::Status CreateWithTopic(const Endpoints& endpoints, const pubsub::Subscription& subscription) {
  const std::shared_ptr<grpc::Channel> channel = Connect(endpoints.subscriber);
  pubsub::Topic topic;
  topic.set_name(subscription.topic());
  RETURN_IF_ERROR(
      CallNow(*pubsub::Publisher::NewStub(channel), &pubsub::Publisher::Stub::CreateTopic, topic));
  return CallNow(*pubsub::Subscriber::NewStub(channel),
                 &pubsub::Subscriber::Stub::CreateSubscription, subscription);
}

class PubsubDriver final : public Driver {
 public:
  PubsubDriver(const Endpoints& endpoints, const Settings& settings, size_t batch, Ledger& ledger)
      : settings_(settings),
        ledger_(ledger),
        queue_(ledger),
        publisher_(pubsub::Publisher::NewStub(Connect(endpoints.publisher))),
        subscriber_(pubsub::Subscriber::NewStub(Connect(endpoints.subscriber))),
        order_(settings.ordering_keys, batch),
        key_is_busy_(settings.ordering_keys) {
    publish_request_.set_topic(kTopic);
  }

  ~PubsubDriver() override {
    for (StreamSubscriber& stream : streams_) stream.Cancel();
    queue_.Stop();
  }

  absl::Status Start(const Endpoints& endpoints) {
    if (settings_.failing_one_in > 0) {
      pubsub::Subscription dead;
      dead.set_name(kDeadSubscription);
      dead.set_topic(kDeadTopic);
      RETURN_IF_ERROR(CreateWithTopic(endpoints, dead));
      Subscribe(kDeadSubscription, &PubsubDriver::OnDeadLetter);
    }
    RETURN_IF_ERROR(settings_.replays ? SeekToStart()
                                      : CreateWithTopic(endpoints, SubscriptionFor(settings_)));
    if (settings_.push_endpoint.empty()) Subscribe(kSubscription, &PubsubDriver::OnMessage);
    return absl::OkStatus();
  }

  void Publish(uint64_t first, size_t count) override {
    publish_request_.clear_messages();  // Protobuf keeps their memory for reuse.
    for (size_t i = 0; i < count; ++i) Fill(first + i, *publish_request_.add_messages());
    // Two requests could overtake each other, so Google's clients too send one for a key at a time.
    std::atomic<bool>* busy = key_is_busy_.empty() ? nullptr : &key_is_busy_[order_.KeyOf(first)];
    if (busy != nullptr) {
      busy->wait(true);
      *busy = true;
    }
    queue_.Call(*publisher_, &pubsub::Publisher::Stub::AsyncPublish, publish_request_,
                [this, first, count, busy](const pubsub::PublishResponse* response) {
                  if (response != nullptr) OnPublished(first, count, *response);
                  if (busy == nullptr) return;
                  *busy = false;
                  busy->notify_one();
                });
  }

 private:
  using Received = pubsub::ReceivedMessage;

  absl::Status SeekToStart() {
    pubsub::SeekRequest request;
    request.set_subscription(kSubscription);
    request.mutable_time()->set_seconds(1);
    return CallNow(*subscriber_, &pubsub::Subscriber::Stub::Seek, request);
  }

  void Subscribe(const char* name,
                 std::optional<uint64_t> (PubsubDriver::*handler)(const Received&)) {
    streams_.emplace_back(StreamSubscriber::Parts{
        queue_, *subscriber_, ledger_, name, settings_.receipts, std::bind_front(handler, this)});
  }

  void Fill(uint64_t sequence, pubsub::PubsubMessage& message) const {
    ledger_.payloads().Fill(sequence, *message.mutable_data());
    if (settings_.ordering_keys > 0) {
      message.set_ordering_key(absl::StrCat("key-", order_.KeyOf(sequence)));
    }
    if (settings_.matching_one_in > 0) {
      (*message.mutable_attributes())["region"] = settings_.Matches(sequence) ? "eu" : "us";
      (*message.mutable_attributes())["type"] = "order.created";
    }
  }

  void OnPublished(uint64_t first, size_t count, const pubsub::PublishResponse& response) {
    if (!std::cmp_equal(response.message_ids_size(), count)) {
      return ledger_.Fail(absl::InternalError("a publish did not get an id for each message"));
    }
    ledger_.Confirmed(first, count);
    if (settings_.matching_one_in <= 1) return;
    std::vector<uint64_t> filtered;
    for (uint64_t sequence = first; sequence < first + count; ++sequence) {
      if (!settings_.Matches(sequence)) filtered.push_back(sequence);
    }
    ledger_.Excused(filtered);
  }

  std::optional<uint64_t> OnMessage(const Received& received) {
    if (settings_.failing_one_in > 0) {
      const auto sequence = ledger_.payloads().Identify(received.message().data());
      if (sequence && settings_.Fails(*sequence)) {
        Expect(received.delivery_attempt() == ++attempts_[*sequence], *sequence,
               "came with the wrong delivery_attempt");
        return std::nullopt;
      }
    }
    const uint64_t sequence = ledger_.Delivered(received.message().data());
    Expect(settings_.Matches(sequence), sequence, "came although the filter does not match it");
    Expect(settings_.ordering_keys == 0 || order_.Accept(sequence), sequence,
           "came ahead of an earlier one of its key");
    return sequence;
  }

  std::optional<uint64_t> OnDeadLetter(const Received& received) {
    const uint64_t sequence = ledger_.Delivered(received.message().data());
    Expect(attempts_[sequence] == kAttempts, sequence,
           "was not dead-lettered at its fifth attempt");
    return sequence;
  }

  void Expect(bool holds, uint64_t sequence, const char* otherwise) {
    if (!holds)
      ledger_.Fail(absl::InternalError(absl::StrCat("message ", sequence, " ", otherwise)));
  }

  const Settings settings_;
  Ledger& ledger_;
  CallQueue queue_;
  const std::unique_ptr<pubsub::Publisher::Stub> publisher_;
  const std::unique_ptr<pubsub::Subscriber::Stub> subscriber_;
  std::deque<StreamSubscriber> streams_;
  pubsub::PublishRequest publish_request_;  // Only the caller's thread uses it.

  // Only the queue's thread changes these two.
  OrderCheck order_;
  absl::flat_hash_map<uint64_t, int> attempts_;
  std::vector<std::atomic<bool>> key_is_busy_;
};

}  // namespace

std::shared_ptr<grpc::Channel> Connect(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

absl::Status CreatePlainSubscription(const Endpoints& endpoints) {
  return CreateWithTopic(endpoints, SubscriptionFor({}));
}

absl::StatusOr<std::unique_ptr<Driver>> StartPubsubDriver(const Endpoints& endpoints,
                                                          const Settings& settings, size_t batch,
                                                          Ledger& ledger) {
  auto driver = std::make_unique<PubsubDriver>(endpoints, settings, batch, ledger);
  RETURN_IF_ERROR(driver->Start(endpoints));
  return driver;
}

}  // namespace tidings::bench
