#include <xxhash.h>

#include <deque>
#include <mutex>

#include "broker/api/ack_batch.h"
#include "broker/api/delivery_wire.h"
#include "broker/api/forwarding.h"
#include "broker/api/handlers.h"
#include "broker/rules/delivery_rules.h"
#include "broker/runtime/join.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// The stream is not read while this many requests wait for their acks to be synced, or
// responses to be written.
constexpr size_t kMaxUnfinishedRequests = 64;

int64_t LimitOf(int64_t requested) {
  return requested > 0 ? std::min(requested, ReceiverOptions::kUnlimited)
                       : ReceiverOptions::kUnlimited;
}

uint64_t HashOfClient(const std::string& id) {
  return id.empty() ? 0 : XXH3_64bits(id.data(), id.size());
}

class StreamingPull final : public StreamHandler,
                            public Receiver,
                            public std::enable_shared_from_this<StreamingPull> {
 public:
  StreamingPull(Node& node, std::shared_ptr<Stream> stream)
      : node_(node), stream_(std::move(stream)) {}

  void OnStart() override { stream_->Read(); }

  void OnRequest(absl::string_view wire) override {
    CountRequest();
    Serve(wire, /*has_caught_up=*/false);
  }

  void OnRequestsEnded() override { Close(absl::OkStatus()); }

  void OnWritten() override {
    std::lock_guard lock(mutex_);
    if (unwritten_.front() == Response::kMessages) node_.deliveries().Resume(attachment_);
    unwritten_.pop_front();
    ReadIfCaughtUp();
  }

  void OnEnded() override {
    std::lock_guard opening(opening_);
    ended_ = true;
    if (subscription_) node_.deliveries().Detach(attachment_);
  }

  bool Deliver(const std::vector<Leased>& messages) override {
    std::string response = WithProperties(
        EncodeReceivedMessages(node_.cluster_id(), attachment_.subscription, messages));
    std::lock_guard lock(mutex_);
    return Write(Response::kMessages, std::move(response));
  }

  // The call ends once the acks that it has brought are durable.
  void Close(const absl::Status& status) override {
    std::lock_guard lock(mutex_);
    if (!outcome_) outcome_ = status;
    if (unfinished_requests_ == 0) stream_->Finish(*outcome_);
  }

 private:
  enum class Response { kMessages, kOther };

  // As it is now, unless it is gone.
  ResourcePtr Current() const {
    const auto found = node_.directory().Find(ResourceKind::kSubscription, NameOf(*subscription_));
    return found.ok() && (*found)->id() == subscription_->id() ? *found : subscription_;
  }

  // Clients take a response without subscription_properties to mean that they have changed.
  std::string WithProperties(std::string response) const {
    const ResourcePtr current = Current();
    pubsub::StreamingPullResponse more;
    auto& properties = *more.mutable_subscription_properties();
    properties.set_exactly_once_delivery_enabled(
        current->subscription().enable_exactly_once_delivery());
    properties.set_message_ordering_enabled(current->subscription().enable_message_ordering());
    more.AppendToString(&response);
    return response;
  }

  void Serve(absl::string_view wire, bool has_caught_up) {
    {
      Join join([self = shared_from_this()](const auto& status) { self->OnRequestDone(status); });
      const absl::Status status = Handle(wire, join);
      if (MayBeStale(status) && !has_caught_up) return CatchUpAndServe(wire);
      if (!status.ok()) return Close(status);
    }
    std::lock_guard lock(mutex_);
    reading_paused_ = IsBehind();
    if (!reading_paused_ && !outcome_) stream_->Read();
  }

  // The subscription may be so new, or so newly changed, that this broker has not heard.
  void CatchUpAndServe(absl::string_view wire) {
    node_.catalog_calls().CatchUp(
        [self = shared_from_this(), wire = std::string(wire)](const absl::Status& status) {
          if (!status.ok()) return self->Close(status);
          std::lock_guard opening(self->opening_);
          if (self->ended_) return;
          self->CountRequest();
          self->Serve(wire, /*has_caught_up=*/true);
        });
  }

  void CountRequest() {
    std::lock_guard lock(mutex_);
    ++unfinished_requests_;
  }

  absl::Status Handle(absl::string_view wire, Join& join) {
    pubsub::StreamingPullRequest request;
    RETURN_IF_ERROR(ParseRequest(wire, request));
    if (!subscription_) return Open(request, join);
    RETURN_IF_ERROR(CheckLaterStreamRequest(request, NameOf(*subscription_)));
    RETURN_IF_ERROR(ApplyAcks(request, join));
    if (request.stream_ack_deadline_seconds() != 0) {
      node_.deliveries().SetLease(attachment_,
                                  absl::Seconds(request.stream_ack_deadline_seconds()));
    }
    if (wants_keep_alive_ && request.ack_ids().empty() &&
        request.modify_deadline_ack_ids().empty()) {
      std::lock_guard lock(mutex_);
      if (unwritten_.empty()) Write(Response::kOther, WithProperties(""));
    }
    return absl::OkStatus();
  }

  absl::Status Open(const pubsub::StreamingPullRequest& request, Join& join) {
    RETURN_IF_ERROR(CheckFirstStreamRequest(request));
    ASSIGN_OR_RETURN(const ResourcePtr found,
                     node_.directory().Find(ResourceKind::kSubscription, request.subscription()));
    RETURN_IF_ERROR(CheckReceiver(ReceiverKind::kStream, *found));
    subscription_ = found;
    attachment_ = node_.deliveries().NewAttachment(*subscription_);
    wants_keep_alive_ = request.protocol_version() >= 1;
    RETURN_IF_ERROR(ApplyAcks(request, join));
    node_.deliveries().Attach(attachment_, subscription_, shared_from_this(),
                              {.lease = absl::Seconds(request.stream_ack_deadline_seconds()),
                               .max_outstanding = {LimitOf(request.max_outstanding_messages()),
                                                   LimitOf(request.max_outstanding_bytes())},
                               .client = HashOfClient(request.client_id())});
    return absl::OkStatus();
  }

  // All ids are checked before any is applied.
  absl::Status ApplyAcks(const pubsub::StreamingPullRequest& request, Join& join) {
    const ResourcePtr current = Current();
    std::optional<AckBatch> acks;
    for (int i = 0; i < request.ack_ids_size(); ++i) {
      if (!acks) acks.emplace(node_, current, Settlement{Settlement::Kind::kAck});
      RETURN_IF_ERROR(acks->Add("ack_ids", i, request.ack_ids(i)));
    }
    std::map<int, AckBatch> by_seconds;
    for (int i = 0; i < request.modify_deadline_ack_ids_size(); ++i) {
      const int seconds = request.modify_deadline_seconds(i);
      const Settlement settlement{Settlement::Kind::kSetDeadline, absl::Seconds(seconds)};
      AckBatch& batch = by_seconds.try_emplace(seconds, node_, current, settlement).first->second;
      RETURN_IF_ERROR(batch.Add("modify_deadline_ack_ids", i, request.modify_deadline_ack_ids(i)));
    }
    if (acks) Settle(*std::move(acks), join.Add());
    for (auto& [seconds, batch] : by_seconds) Settle(std::move(batch), join.Add());
    return absl::OkStatus();
  }

  void Settle(AckBatch batch, Done done) {
    std::move(batch).Settle(
        [self = shared_from_this(), done = std::move(done)](const AckOutcome& outcome) mutable {
          if (!outcome.is_exactly_once) return done(outcome.failure);
          std::string response = self->WithProperties(outcome.ToConfirmation().SerializeAsString());
          {
            std::lock_guard lock(self->mutex_);
            // Even a call that is ending owes this.
            if (self->stream_->Write(std::move(response)))
              self->unwritten_.push_back(Response::kOther);
          }
          done(absl::OkStatus());
        });
  }

  void OnRequestDone(const absl::Status& status) {
    std::lock_guard lock(mutex_);
    --unfinished_requests_;
    if (!status.ok() && !outcome_) outcome_ = status;
    if (outcome_ && unfinished_requests_ == 0) stream_->Finish(*outcome_);
    ReadIfCaughtUp();
  }

  // The caller holds the mutex for these three.
  bool IsBehind() const {
    return unfinished_requests_ + unwritten_.size() >= kMaxUnfinishedRequests;
  }

  void ReadIfCaughtUp() {
    if (!outcome_ && !IsBehind() && std::exchange(reading_paused_, false)) stream_->Read();
  }

  bool Write(Response kind, std::string response) {
    if (outcome_ || !stream_->Write(std::move(response))) return false;
    unwritten_.push_back(kind);
    return true;
  }

  Node& node_;
  const std::shared_ptr<Stream> stream_;

  // Set by the first request.
  ResourcePtr subscription_;
  DeliveryRouter::Attachment attachment_{};
  bool wants_keep_alive_ = false;

  // A stream can end while its first request waits for the catalog.
  std::mutex opening_;
  bool ended_ = false;

  std::mutex mutex_;  // Guards all below.
  size_t unfinished_requests_ = 0;
  bool reading_paused_ = false;
  std::deque<Response> unwritten_;
  std::optional<absl::Status> outcome_;
};

}  // namespace

std::shared_ptr<StreamHandler> ServeStreamingPull(Node& node, std::shared_ptr<Stream> stream) {
  return std::make_shared<StreamingPull>(node, std::move(stream));
}

}  // namespace tidings
