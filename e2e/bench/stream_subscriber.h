#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "e2e/bench/call_queue.h"
#include "google/pubsub/v1/pubsub.grpc.pb.h"

namespace tidings::bench {

namespace pubsub = ::google::pubsub::v1;

// Reads a subscription through one StreamingPull, and answers with unary calls as Google's clients
// do. The queue's thread runs it.
class StreamSubscriber {
 public:
  // Gives the sequence number of a message to ack, or nothing for a nack.
  using Handler = std::function<std::optional<uint64_t>(const pubsub::ReceivedMessage&)>;

  struct Parts {
    CallQueue& queue;
    pubsub::Subscriber::Stub& stub;
    Ledger& ledger;
    std::string subscription;
    bool receipts;
    Handler handler;
  };

  explicit StreamSubscriber(Parts parts);

  // Call it before the queue stops.
  void Cancel() { context_.TryCancel(); }

 private:
  struct Delivery {
    std::string ack_id;
    uint64_t sequence;
  };

  // Deliveries that wait for one kind of call.
  struct Batches {
    bool IsDue() const;
    // Moves the next call's ids into the request, and gives their sequence numbers.
    std::vector<uint64_t> Take(google::protobuf::RepeatedPtrField<std::string>& ack_ids);

    std::deque<Delivery> waiting;
    int calls = 0;
  };

  // A step of the stream: `next` if the previous operation worked, else its end.
  Completion Step(void (StreamSubscriber::*next)());
  void Subscribe();
  void Read() { stream_->Read(&response_, &on_read_); }
  void TakeResponse();
  void OnFinished();

  void SendCalls();
  void SendAcks();
  void SendDeadlines(Batches& batches, int seconds);

  const Parts parts_;
  grpc::ClientContext context_;
  std::unique_ptr<
      grpc::ClientAsyncReaderWriter<pubsub::StreamingPullRequest, pubsub::StreamingPullResponse>>
      stream_;
  pubsub::StreamingPullResponse response_;
  grpc::Status status_;

  Batches receipts_;
  Batches acks_;
  Batches nacks_;
  pubsub::AcknowledgeRequest ack_request_;  // Protobuf keeps its memory for reuse.

  Completion on_started_ = Step(&StreamSubscriber::Subscribe);
  Completion on_subscribed_ = Step(&StreamSubscriber::Read);
  Completion on_read_ = Step(&StreamSubscriber::TakeResponse);
  Completion on_finished_ = [this](bool) { OnFinished(); };
};

}  // namespace tidings::bench
