#include "e2e/bench/stream_subscriber.h"

#include "absl/strings/str_cat.h"
#include "e2e/bench/settings.h"

namespace tidings::bench {
namespace {

constexpr size_t kMaxIdsPerCall = 2500;
constexpr int kMaxCalls = 2;  // Of each kind. Further ids wait, and so go in larger batches.

}  // namespace

bool StreamSubscriber::Batches::IsDue() const { return !waiting.empty() && calls < kMaxCalls; }

std::vector<uint64_t> StreamSubscriber::Batches::Take(
    google::protobuf::RepeatedPtrField<std::string>& ack_ids) {
  ++calls;
  ack_ids.Clear();
  std::vector<uint64_t> sequences;
  for (; !waiting.empty() && sequences.size() < kMaxIdsPerCall; waiting.pop_front()) {
    ack_ids.Add(std::move(waiting.front().ack_id));
    sequences.push_back(waiting.front().sequence);
  }
  return sequences;
}

StreamSubscriber::StreamSubscriber(Parts parts) : parts_(std::move(parts)) {
  ack_request_.set_subscription(parts_.subscription);
  stream_ = parts_.stub.PrepareAsyncStreamingPull(&context_, parts_.queue.BeginCall());
  stream_->StartCall(&on_started_);
}

Completion StreamSubscriber::Step(void (StreamSubscriber::*next)()) {
  return [this, next](bool ok) { ok ? (this->*next)() : stream_->Finish(&status_, &on_finished_); };
}

// The run's window is the only flow control.
void StreamSubscriber::Subscribe() {
  pubsub::StreamingPullRequest request;
  request.set_subscription(parts_.subscription);
  request.set_stream_ack_deadline_seconds(kAckDeadlineSeconds);
  stream_->Write(request, &on_subscribed_);
}

void StreamSubscriber::TakeResponse() {
  for (const pubsub::ReceivedMessage& received : response_.received_messages()) {
    const std::optional<uint64_t> sequence = parts_.handler(received);
    Batches& next = !sequence ? nacks_ : parts_.receipts ? receipts_ : acks_;
    next.waiting.push_back({received.ack_id(), sequence.value_or(0)});
  }
  Read();
  SendCalls();
}

void StreamSubscriber::OnFinished() {
  parts_.ledger.Fail(
      absl::UnavailableError(absl::StrCat("the stream ended: ", status_.error_message())));
  parts_.queue.EndCall();
}

void StreamSubscriber::SendCalls() {
  while (receipts_.IsDue()) SendDeadlines(receipts_, kAckDeadlineSeconds);
  while (acks_.IsDue()) SendAcks();
  while (nacks_.IsDue()) SendDeadlines(nacks_, 0);
}

void StreamSubscriber::SendAcks() {
  std::vector<uint64_t> sequences = acks_.Take(*ack_request_.mutable_ack_ids());
  parts_.queue.Call(parts_.stub, &pubsub::Subscriber::Stub::AsyncAcknowledge, ack_request_,
                    [this, sequences = std::move(sequences)](const auto* response) {
                      if (response == nullptr) return;
                      parts_.ledger.Acked(sequences);
                      --acks_.calls;
                      SendCalls();
                    });
}

void StreamSubscriber::SendDeadlines(Batches& batches, int seconds) {
  const auto request = std::make_shared<pubsub::ModifyAckDeadlineRequest>();
  request->set_subscription(parts_.subscription);
  request->set_ack_deadline_seconds(seconds);
  std::vector<uint64_t> sequences = batches.Take(*request->mutable_ack_ids());
  parts_.queue.Call(
      parts_.stub, &pubsub::Subscriber::Stub::AsyncModifyAckDeadline, *request,
      [this, &batches, request, sequences = std::move(sequences)](const auto* response) {
        if (response == nullptr) return;
        for (int i = 0; &batches == &receipts_ && i < request->ack_ids_size(); ++i) {
          acks_.waiting.push_back({std::move(*request->mutable_ack_ids(i)), sequences[i]});
        }
        --batches.calls;
        SendCalls();
      });
}

}  // namespace tidings::bench
