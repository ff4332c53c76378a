#include "broker/push/pusher.h"

#include <algorithm>
#include <utility>

namespace tidings {
namespace {

// For the way from the lease to the request, and from the answer to the ack.
constexpr absl::Duration kLeaseMargin = absl::Seconds(5);

// Each fetch leaves a timer behind for as long as it might have waited, so a busy one waits little.
constexpr absl::Duration kBusyWait = absl::Seconds(1);
constexpr absl::Duration kIdleWait = absl::Seconds(30);

constexpr absl::Duration kRetryDelay = absl::Milliseconds(100);

// Answers that come this close together share a log entry, and the fetch that follows.
constexpr absl::Duration kSettleDelay = absl::Milliseconds(1);

// As base64 in an envelope. An unwrapped one is smaller.
int64_t RequestBytes(int64_t message_bytes) { return message_bytes * 4 / 3 + 512; }

const std::string& EndpointOf(const stored::Resource& resource) {
  return resource.subscription().push_config().push_endpoint();
}

}  // namespace

// Takes one fetch's outcome from the dispatcher's loop to the pusher's, where encoding holds up no
// shard.
class Pusher::Inbox final : public Receiver {
 public:
  Inbox(std::shared_ptr<Pusher> pusher, ReceiverId id) : pusher_(std::move(pusher)), id_(id) {}

  bool Deliver(const std::vector<Leased>& messages) override {
    pusher_->parts_.loop.Post(
        [pusher = pusher_, id = id_, messages] { pusher->OnMessages(id, messages); });
    return true;
  }

  void Close(const absl::Status& /*status*/) override {
    pusher_->parts_.loop.Post([pusher = pusher_, id = id_] { pusher->OnClosed(id); });
  }

 private:
  const std::shared_ptr<Pusher> pusher_;
  const ReceiverId id_;
};

Pusher::Pusher(const Parts& parts, ResourcePtr subscription)
    : parts_(parts), subscription_(std::move(subscription)), endpoint_{0, Pace(parts.max_window)} {
  stats_.subscription = NameOf(*subscription_);
}

void Pusher::Update(ResourcePtr subscription, bool active) {
  if (subscription == subscription_ && active == active_) return;
  if (EndpointOf(*subscription) != EndpointOf(*subscription_)) {
    endpoint_ = {endpoint_.number + 1, Pace(parts_.max_window)};
  }
  subscription_ = std::move(subscription);
  active_ = active;
  StopFetching();  // Its leases would be for the old ack deadline.
  Fetch();
}

void Pusher::Abandon() {
  for (auto& [id, request] : requests_) {
    if (!std::exchange(request.judged, true)) Keep(unsent_, request.partition, request.delivery);
  }
  Settle();
}

PushStats Pusher::Stats() const {
  PushStats stats = stats_;
  if (!active_) return stats;
  const absl::Duration pause = endpoint_.pace.paused_until() - parts_.loop.Uptime();
  stats.gauges = {held_.messages, endpoint_.pace.window(), std::max(pause, absl::ZeroDuration())};
  return stats;
}

Amount Pusher::Room() const {
  Amount room = parts_.budget.RoomFor(held_, endpoint_.pace.is_failing());
  room.messages = std::min(room.messages, endpoint_.pace.window() - endpoint_.open);
  return room;
}

void Pusher::Fetch() {
  if (!active_ || fetch_ || endpoint_.open >= endpoint_.pace.window()) return;
  const absl::Duration now = parts_.loop.Uptime();
  if (now < endpoint_.pace.paused_until()) return FetchAt(endpoint_.pace.paused_until());
  const Amount room = Room();
  if (room.messages <= 0 || room.bytes < expected_bytes_) return FetchAt(now + kRetryDelay);

  fetch_ = parts_.deliveries.NewAttachment(*subscription_);
  parts_.deliveries.Attach(
      *fetch_, subscription_, std::make_shared<Inbox>(shared_from_this(), fetch_->receiver),
      {.kind = ReceiverKind::kPush,
       .lease = absl::Seconds(subscription_->subscription().ack_deadline_seconds()) + kLeaseMargin,
       .max_outstanding = {std::min(room.messages, room.bytes / expected_bytes_), room.bytes},
       .wait = is_idle_ ? kIdleWait : kBusyWait});
}

void Pusher::StopFetching() {
  if (fetch_) parts_.deliveries.Detach(*std::exchange(fetch_, std::nullopt));
}

void Pusher::FetchAt(absl::Duration uptime) {
  if (uptime >= next_fetch_) return;
  next_fetch_ = uptime;
  parts_.loop.PostAfter(uptime - parts_.loop.Uptime(), [self = shared_from_this(), uptime] {
    if (self->next_fetch_ != uptime) return;
    self->next_fetch_ = absl::InfiniteDuration();
    self->Fetch();
  });
}

// False if that fetch was called off.
bool Pusher::EndFetch(ReceiverId receiver) {
  if (!fetch_ || fetch_->receiver != receiver) return false;
  fetch_.reset();
  return true;
}

void Pusher::OnMessages(ReceiverId receiver, const std::vector<Leased>& messages) {
  bool sends = EndFetch(receiver);
  if (sends) {
    if (is_idle_ && messages.empty() && requests_.empty()) endpoint_.pace.OnIdle();
    is_idle_ = messages.empty();
  }
  for (const Leased& leased : messages) {
    for (const Leased::Run& run : leased.runs) {
      for (Offset offset = run.first; offset < run.end; ++offset) {
        const PushedMessage message{run.record->Message(offset),
                                    leased.first_message_id + offset * kMessageIdStep,
                                    run.record->publish_time(), run.attempt};
        const DeliveryRef delivery{offset, static_cast<uint32_t>(message.stored.size()),
                                   leased.epoch, leased.generation};
        sends = sends && TrySend(leased.partition, delivery, message);
        if (!sends) Keep(unsent_, leased.partition, delivery);
      }
    }
  }
  Settle();
}

// The catalog tells of a subscription that is gone or no longer pushed. Any other cause passes.
void Pusher::OnClosed(ReceiverId receiver) {
  if (EndFetch(receiver)) FetchAt(parts_.loop.Uptime() + kRetryDelay);
}

// A waiting fetch reserves nothing, so the room that it was made for may be gone.
bool Pusher::TrySend(uint32_t partition, const DeliveryRef& delivery,
                     const PushedMessage& message) {
  expected_bytes_ = RequestBytes(delivery.size);
  if (const Amount room = Room(); room.messages <= 0 || room.bytes < expected_bytes_) return false;

  HttpRequest http = MakePushRequest(subscription_->subscription(), message);
  auto bytes = static_cast<int64_t>(http.url.size() + http.body.size());
  for (const auto& [name, value] : http.headers) bytes += std::ssize(name) + std::ssize(value);
  const uint64_t id = ++last_request_;
  requests_[id] = {partition,           delivery, bytes, endpoint_.number, endpoint_.pace.round(),
                   parts_.loop.Uptime()};
  held_ += {1, bytes};
  parts_.budget.Take({1, bytes});
  endpoint_.pace.OnSent(++endpoint_.open);

  const auto self = shared_from_this();
  const auto on_processing = [self, id] {
    self->Judge(self->requests_.at(id), {.status = 102});
    self->SettleSoon();
  };
  parts_.http.Post(
      std::move(http),
      {.on_processing = [&loop = parts_.loop, on_processing] { loop.Post(on_processing); },
       .on_done = ReplyOn(parts_.loop,
                          [self, id](const HttpOutcome& outcome) { self->OnDone(id, outcome); })});
  return true;
}

void Pusher::Judge(Request& request, const HttpOutcome& outcome) {
  if (std::exchange(request.judged, true)) return;
  const absl::Duration now = parts_.loop.Uptime();
  const Verdict verdict = VerdictOn(outcome);
  Keep(verdict == Verdict::kAcked    ? acked_
       : verdict == Verdict::kFailed ? failed_
                                     : unsent_,
       request.partition, request.delivery);
  stats_.Count(outcome, now - request.started);
  if (request.endpoint != endpoint_.number) return;
  endpoint_.pace.OnVerdict(verdict, request.round, now);
  endpoint_.log.Note(subscription_->subscription(), outcome, now);
  if (now < endpoint_.pace.paused_until()) StopFetching();
}

void Pusher::OnDone(uint64_t id, const HttpOutcome& outcome) {
  Request request = requests_.extract(id).mapped();
  held_ -= {1, request.bytes};
  parts_.budget.Release({1, request.bytes});
  if (request.endpoint == endpoint_.number) --endpoint_.open;
  Judge(request, outcome);
  requests_.empty() ? Settle() : SettleSoon();
}

void Pusher::Keep(DeliveryRefs& batch, uint32_t partition, const DeliveryRef& delivery) {
  batch.resize(subscription_->placement().shards_size());
  batch.at(partition).push_back(delivery);
  has_verdicts_ = true;
}

void Pusher::SettleSoon() {
  if (std::exchange(settles_soon_, true)) return;
  parts_.loop.PostAfter(kSettleDelay, [self = shared_from_this()] {
    self->settles_soon_ = false;
    self->Settle();
  });
}

// If one of these calls fails, the leases run out and the messages come again.
void Pusher::Settle() {
  const auto track = [this] {
    ++settling_;
    return ReplyOn(parts_.loop, [self = shared_from_this()](const auto&) { --self->settling_; });
  };
  DeliveryRouter& deliveries = parts_.deliveries;
  if (!acked_.empty()) {
    parts_.directory.NoteUse(NameOf(*subscription_), parts_.clock.Now());
    deliveries.Ack(*subscription_, std::exchange(acked_, {}), track());
  }
  if (!failed_.empty()) {
    deliveries.ModifyLeases(*subscription_, std::exchange(failed_, {}), absl::ZeroDuration(),
                            track());
  }
  if (!unsent_.empty()) deliveries.GiveBack(*subscription_, std::exchange(unsent_, {}));
  has_verdicts_ = false;
  Fetch();
}

}  // namespace tidings
