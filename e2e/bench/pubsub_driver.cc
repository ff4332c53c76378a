#include "e2e/bench/pubsub_driver.h"

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/grpc_status.h"
#include "common/status_macros.h"
#include "google/pubsub/v1/pubsub.grpc.pb.h"

namespace tidings::bench {
namespace {

namespace pubsub = ::google::pubsub::v1;

constexpr char kTopic[] = "projects/bench/topics/load";
constexpr char kSubscription[] = "projects/bench/subscriptions/load";
constexpr int kAckDeadlineSeconds = 60;
constexpr std::chrono::seconds kCallTimeout(30);
constexpr size_t kMaxIdsPerAck = 2500;
constexpr int kMaxAckCalls = 2;  // Further acks wait, and so go in larger batches.

// The tag of everything on the completion queue.
using Completion = std::function<void(bool ok)>;

template <typename Response>
struct UnaryCall {
  UnaryCall() { context.set_deadline(std::chrono::system_clock::now() + kCallTimeout); }

  grpc::ClientContext context;
  Response response;
  grpc::Status status;
  Completion done;
};

class PubsubDriver final : public Driver {
 public:
  PubsubDriver(const Endpoints& endpoints, Ledger& ledger)
      : ledger_(ledger),
        publisher_(pubsub::Publisher::NewStub(Connect(endpoints.publisher))),
        subscriber_(pubsub::Subscriber::NewStub(Connect(endpoints.subscriber))) {
    publish_request_.set_topic(kTopic);
    ack_request_.set_subscription(kSubscription);
  }

  ~PubsubDriver() override {
    stream_context_.TryCancel();
    // A queue that is shut down must get no new operation, so every call has to end first.
    for (int open = 0; (open = open_calls_) > 0;) open_calls_.wait(open);
    queue_.Shutdown();
    thread_.join();
  }

  absl::Status Start() {
    RETURN_IF_ERROR(CreateResources());
    ++open_calls_;
    stream_ = subscriber_->PrepareAsyncStreamingPull(&stream_context_, &queue_);
    stream_->StartCall(&on_stream_started_);
    return absl::OkStatus();
  }

  void Publish(uint64_t first, size_t count) override {
    publish_request_.clear_messages();  // Protobuf keeps their memory for reuse.
    for (size_t i = 0; i < count; ++i) {
      ledger_.payloads().Fill(first + i, *publish_request_.add_messages()->mutable_data());
    }
    Call(*publisher_, &pubsub::Publisher::Stub::AsyncPublish, publish_request_,
         [this, first, count](const pubsub::PublishResponse& response) {
           if (std::cmp_equal(response.message_ids_size(), count)) {
             ledger_.Confirmed(first, count);
           } else {
             ledger_.Fail(absl::InternalError("a publish did not get an id for each message"));
           }
         });
  }

 private:
  struct PendingAck {
    std::string ack_id;
    uint64_t sequence;
  };

  absl::Status CreateResources() {
    pubsub::Topic topic;
    topic.set_name(kTopic);
    UnaryCall<pubsub::Topic> first;
    RETURN_IF_ERROR(FromGrpc(publisher_->CreateTopic(&first.context, topic, &first.response)));

    pubsub::Subscription subscription;
    subscription.set_name(kSubscription);
    subscription.set_topic(kTopic);
    UnaryCall<pubsub::Subscription> second;
    return FromGrpc(
        subscriber_->CreateSubscription(&second.context, subscription, &second.response));
  }

  void RunQueue() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) (*static_cast<Completion*>(tag))(ok);
  }

  template <typename Stub, typename Request, typename Response, typename OnSuccess>
  void Call(Stub& stub,
            std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (Stub::*start)(
                grpc::ClientContext*, const Request&, grpc::CompletionQueue*),
            const Request& request, OnSuccess on_success) {
    ++open_calls_;
    auto* call = new UnaryCall<Response>;
    call->done = [this, call, on_success = std::move(on_success)](bool) {
      if (call->status.ok()) {
        on_success(call->response);
      } else {
        ledger_.Fail(FromGrpc(call->status));
      }
      CallEnded();
      delete call;
    };
    (stub.*start)(&call->context, request, &queue_)
        ->Finish(&call->response, &call->status, &call->done);
  }

  // A step of the stream: `next` if the previous operation worked, else its end.
  Completion StreamStep(void (PubsubDriver::*next)()) {
    return [this, next](bool ok) {
      ok ? (this->*next)() : stream_->Finish(&stream_status_, &on_stream_finished_);
    };
  }

  // The run's window is the only flow control.
  void Subscribe() {
    pubsub::StreamingPullRequest request;
    request.set_subscription(kSubscription);
    request.set_stream_ack_deadline_seconds(kAckDeadlineSeconds);
    stream_->Write(request, &on_subscribed_);
  }

  void Read() { stream_->Read(&delivery_, &on_read_); }

  void TakeDelivery() {
    for (const pubsub::ReceivedMessage& received : delivery_.received_messages()) {
      pending_acks_.push_back({received.ack_id(), ledger_.Delivered(received.message().data())});
    }
    Read();
    SendAcks();
  }

  void SendAcks() {
    for (; !pending_acks_.empty() && ack_calls_ < kMaxAckCalls; ++ack_calls_) {
      std::vector<uint64_t> sequences;
      ack_request_.clear_ack_ids();
      for (; !pending_acks_.empty() && sequences.size() < kMaxIdsPerAck;
           pending_acks_.pop_front()) {
        ack_request_.add_ack_ids(std::move(pending_acks_.front().ack_id));
        sequences.push_back(pending_acks_.front().sequence);
      }
      Call(*subscriber_, &pubsub::Subscriber::Stub::AsyncAcknowledge, ack_request_,
           [this, sequences = std::move(sequences)](const google::protobuf::Empty&) {
             ledger_.Acked(sequences);
             --ack_calls_;
             SendAcks();
           });
    }
  }

  void OnStreamFinished() {
    ledger_.Fail(
        absl::UnavailableError(absl::StrCat("the stream ended: ", stream_status_.error_message())));
    CallEnded();
  }

  void CallEnded() {
    if (--open_calls_ == 0) open_calls_.notify_all();
  }

  Ledger& ledger_;
  grpc::CompletionQueue queue_;
  const std::unique_ptr<pubsub::Publisher::Stub> publisher_;
  const std::unique_ptr<pubsub::Subscriber::Stub> subscriber_;
  std::atomic<int> open_calls_ = 0;
  pubsub::PublishRequest publish_request_;  // Only the caller's thread uses it.

  // Only `thread_` uses these.
  grpc::ClientContext stream_context_;
  std::unique_ptr<
      grpc::ClientAsyncReaderWriter<pubsub::StreamingPullRequest, pubsub::StreamingPullResponse>>
      stream_;
  pubsub::StreamingPullResponse delivery_;
  grpc::Status stream_status_;
  std::deque<PendingAck> pending_acks_;
  pubsub::AcknowledgeRequest ack_request_;
  int ack_calls_ = 0;
  Completion on_stream_started_ = StreamStep(&PubsubDriver::Subscribe);
  Completion on_subscribed_ = StreamStep(&PubsubDriver::Read);
  Completion on_read_ = StreamStep(&PubsubDriver::TakeDelivery);
  Completion on_stream_finished_ = [this](bool) { OnStreamFinished(); };

  std::thread thread_{[this] { RunQueue(); }};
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

absl::StatusOr<std::unique_ptr<Driver>> StartPubsubDriver(const Endpoints& endpoints,
                                                          Ledger& ledger) {
  auto driver = std::make_unique<PubsubDriver>(endpoints, ledger);
  RETURN_IF_ERROR(driver->Start());
  return driver;
}

}  // namespace tidings::bench
