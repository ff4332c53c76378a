#include "broker/simulation/model/subscription_model.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// How far from its time each may happen.
constexpr absl::Duration kTimerSlack = absl::Milliseconds(300);
constexpr absl::Duration kBackoffSlack = absl::Milliseconds(100);
constexpr absl::Duration kRetentionSlack = absl::Seconds(5);
constexpr absl::Duration kInheritedLeaseSlack = absl::Seconds(8);

Window After(Window start, absl::Duration duration) {
  return {start.from + duration, start.until + duration + kTimerSlack};
}

absl::Status Wrong(int message, const std::string& what) {
  return absl::InternalError(absl::StrCat(LabelOf(message), " ", what));
}

}  // namespace

std::string LabelOf(int message) { return absl::StrCat("m", message); }

SubscriptionModel::SubscriptionModel(const Topic& topic, Features features)
    : topic_(topic), features_(std::move(features)) {
  if (topic.retention == absl::ZeroDuration()) return;
  for (int message = 0; message < std::ssize(topic.messages); ++message) {
    kept_by_topic_[message] = Expiry(message, topic.retention, absl::InfinitePast());
  }
}

void SubscriptionModel::OnPublished(int message) {
  if (topic_.retention != absl::ZeroDuration()) {
    kept_by_topic_[message] = Expiry(message, topic_.retention, absl::InfinitePast());
  }
  if (features_.Admits(topic_.messages[message])) {
    totals_.set_received(totals_.received() + 1);
    Add(message, absl::InfinitePast());
  } else {
    totals_.set_filtered(totals_.filtered() + 1);
  }
}

absl::Status SubscriptionModel::OnPulled(const Received& response, Window call) {
  for (const auto& [message, waiting] : unacked_) {
    const bool waits = std::ranges::any_of(
        KeyOf(message), [&](int other) { return unacked_.at(other).backoff.has_value(); });
    if (response.empty() && !waits && !KeyIsOut(message)) return Wrong(message, "did not come");
  }
  std::set<int> batch;
  std::vector<int> in_order;
  for (const pubsub::ReceivedMessage& received : response) {
    const auto found = std::ranges::find(topic_.messages, received.message().data(),
                                         [](const auto& message) { return message.data(); });
    if (found == topic_.messages.end()) return absl::InternalError("an unknown message came");
    const auto message = static_cast<int>(found - topic_.messages.begin());
    RETURN_IF_ERROR(CheckDelivery(message, received, batch));
    batch.insert(message);
    in_order.push_back(message);
  }
  for (size_t i = 0; i < response.size(); ++i) {
    const Window ends = After(call, features_.lease);
    unacked_.at(in_order[i]).lease = {response[i].ack_id(), ends, ends.until};
    deliveries_[response[i].ack_id()] = {in_order[i], seeks_};
    delivered_.push_back(response[i]);
  }
  return absl::OkStatus();
}

absl::Status SubscriptionModel::CheckDelivery(int message, const pubsub::ReceivedMessage& received,
                                              const std::set<int>& earlier_in_response) const {
  if (!unacked_.contains(message)) return Wrong(message, "came, and is not in the backlog");
  if (earlier_in_response.contains(message)) return Wrong(message, "came twice in one response");
  if (received.message().SerializeAsString() != topic_.messages[message].SerializeAsString()) {
    return Wrong(message, "came altered");
  }
  const Waiting& waiting = unacked_.at(message);
  if (KeyIsOut(message)) return Wrong(message, "came while it or its key was leased");
  if (waiting.backoff) return Wrong(message, "came during its backoff");
  for (const int other : KeyOf(message)) {
    if (other < message && !earlier_in_response.contains(other)) {
      return Wrong(message, "came ahead of " + LabelOf(other));
    }
  }
  if (features_.exactly_once && deliveries_.contains(received.ack_id())) {
    return Wrong(message, "came with an ack id that it had before");
  }
  const int attempt = features_.max_attempts == 0 ? 0 : waiting.failures + 1;
  if (received.delivery_attempt() == attempt) return absl::OkStatus();
  return Wrong(message,
               absl::StrCat("came as attempt ", received.delivery_attempt(), ", not ", attempt));
}

RefusedIds SubscriptionModel::Ack(Received deliveries) {
  SortByMessage(deliveries);
  RefusedIds refusals;
  for (const pubsub::ReceivedMessage& received : deliveries) {
    Delivery& delivery = deliveries_.at(received.ack_id());
    const int message = delivery.message;
    const bool is_void = delivery.seeks != seeks_;
    if (features_.exactly_once && !IsLive(received.ack_id())) {
      if (is_void || !delivery.is_acked) refusals[received.ack_id()] = kInvalidAckId;
    } else if (is_void || !unacked_.contains(message)) {
      continue;
    } else if (IsFirst(message)) {
      delivery.is_acked = true;
      totals_.set_acked(totals_.acked() + 1);
      Remove(message);
    } else if (features_.exactly_once) {
      refusals[received.ack_id()] = kUnorderedAckId;
    } else if (IsLive(received.ack_id())) {
      unacked_.at(message).is_held = Waiting::kAcked;
    }
  }
  return refusals;
}

RefusedIds SubscriptionModel::SetDeadline(Received deliveries, absl::Duration lease, Window call) {
  SortByMessage(deliveries);
  RefusedIds refusals;
  for (const pubsub::ReceivedMessage& received : deliveries) {
    if (features_.exactly_once && !IsLive(received.ack_id())) {
      refusals[received.ack_id()] = kInvalidAckId;
    }
  }
  for (const pubsub::ReceivedMessage& received : deliveries) {
    if (!IsLive(received.ack_id())) continue;
    const int message = deliveries_.at(received.ack_id()).message;
    if (lease == absl::ZeroDuration()) {
      Fail(message, call);
    } else {
      Lease& held = *unacked_.at(message).lease;
      held.ends = After(call, lease);
      held.latest_end = std::max(held.latest_end, held.ends.until);
    }
  }
  return refusals;
}

void SubscriptionModel::Seek(absl::Time time, absl::Time now) {
  std::set<int> unacked;
  for (int message = 0; message < std::ssize(topic_.messages); ++message) {
    const bool is_kept = unacked_.contains(message) || kept_by_topic_.contains(message) ||
                         kept_though_acked_.contains(message);
    if (is_kept && FromProto(topic_.messages[message].publish_time()) >= time) {
      unacked.insert(message);
    }
  }
  Replace(unacked, now);
}

void SubscriptionModel::Seek(const Snapshot& snapshot, absl::Time now) {
  std::set<int> unacked = snapshot.unacked;
  for (int message = snapshot.end; message < std::ssize(topic_.messages); ++message) {
    unacked.insert(message);
  }
  Replace(unacked, now);
}

void SubscriptionModel::OnRestarted(Window outage) {
  for (auto& [message, waiting] : unacked_) {
    if (waiting.is_held == Waiting::kExhausted) waiting.lease.reset();
    waiting.is_held = Waiting::kNo;
    if (waiting.backoff) {
      waiting.backoff = {outage.from,
                         After(outage, features_.BackoffAfter(waiting.failures)).until};
    }
    const pubsub::PubsubMessage& published = topic_.messages[message];
    if (waiting.lease && (features_.exactly_once || features_.Orders(published, published))) {
      waiting.lease->ends.until =
          std::max(waiting.lease->latest_end + kInheritedLeaseSlack, outage.until + kTimerSlack);
    } else {
      waiting.lease.reset();
    }
  }
}

std::vector<SubscriptionModel::Timer> SubscriptionModel::Timers() const {
  std::vector<Timer> timers;
  for (const auto& [message, waiting] : unacked_) {
    if (waiting.IsOut()) timers.push_back({Timer::kLease, message, waiting.lease->ends});
    if (waiting.backoff) timers.push_back({Timer::kBackoff, message, *waiting.backoff});
    timers.push_back({Timer::kRetention, message, waiting.expires});
  }
  for (const auto& [message, window] : kept_by_topic_) {
    timers.push_back({Timer::kTopicRetention, message, window});
  }
  for (const auto& [message, window] : kept_though_acked_) {
    timers.push_back({Timer::kAckedRetention, message, window});
  }
  return timers;
}

bool SubscriptionModel::Races(const Timer& timer) const {
  if (timer.kind != Timer::kLease && timer.kind != Timer::kRetention) return false;
  const std::vector<int> key = KeyOf(timer.message);
  return std::ranges::any_of(key, [&](int other) {
    const Waiting& waiting = unacked_.at(other);
    const bool lease_ends = waiting.IsOut() && waiting.lease->ends.Overlaps(timer.window);
    if (timer.kind == Timer::kLease && lease_ends && waiting.lease->ends != timer.window)
      return true;
    if (!waiting.expires.Overlaps(timer.window)) return false;
    const bool is_last_attempt = waiting.failures + 1 == features_.max_attempts;
    return waiting.is_held != Waiting::kNo || (lease_ends && (key.size() > 1 || is_last_attempt));
  });
}

void SubscriptionModel::Fire(const Timer& timer) {
  switch (timer.kind) {
    case Timer::kLease:
      return Fail(timer.message, timer.window);
    case Timer::kBackoff:
      return unacked_.at(timer.message).backoff.reset();
    case Timer::kRetention:
      totals_.set_expired(totals_.expired() + 1);
      // Its subscriber did nothing wrong, so the ack is not refused.
      if (const Waiting& waiting = unacked_.at(timer.message); waiting.IsOut()) {
        deliveries_.at(waiting.lease->ack_id).is_acked = true;
      }
      return Remove(timer.message);
    case Timer::kTopicRetention:
      return void(kept_by_topic_.erase(timer.message));
    case Timer::kAckedRetention:
      return void(kept_though_acked_.erase(timer.message));
  }
}

SubscriptionModel::Snapshot SubscriptionModel::TakeSnapshot() const {
  Snapshot snapshot{{}, static_cast<int>(topic_.messages.size())};
  for (const auto& [message, waiting] : unacked_) snapshot.unacked.insert(message);
  return snapshot;
}

Messages SubscriptionModel::Unacked() const {
  Messages messages;
  for (const auto& [message, waiting] : unacked_) messages.push_back(topic_.messages[message]);
  return messages;
}

v1::RegionBacklog SubscriptionModel::Figures() const {
  v1::RegionBacklog figures = FiguresOf(Unacked());
  for (const auto& [message, waiting] : unacked_) {
    if (waiting.lease) figures.set_leased_messages(figures.leased_messages() + 1);
    if (waiting.backoff) figures.set_delayed_messages(figures.delayed_messages() + 1);
  }
  figures.set_retained_acked_messages(std::ranges::count_if(
      kept_though_acked_, [&](const auto& kept) { return !unacked_.contains(kept.first); }));
  *figures.mutable_totals() = totals_;
  return figures;
}

Received SubscriptionModel::Leased() const {
  Received leased;
  for (const pubsub::ReceivedMessage& received : delivered_) {
    if (IsLive(received.ack_id())) leased.push_back(received);
  }
  return leased;
}

std::vector<int> SubscriptionModel::KeyOf(int message) const {
  std::vector<int> key;
  for (const auto& [other, waiting] : unacked_) {
    if (other == message || features_.Orders(topic_.messages[message], topic_.messages[other])) {
      key.push_back(other);
    }
  }
  return key;
}

bool SubscriptionModel::KeyIsOut(int message) const {
  return std::ranges::any_of(KeyOf(message),
                             [&](int other) { return unacked_.at(other).lease.has_value(); });
}

bool SubscriptionModel::IsLive(const std::string& ack_id) const {
  const auto found = unacked_.find(deliveries_.at(ack_id).message);
  return found != unacked_.end() && found->second.IsOut() && found->second.lease->ack_id == ack_id;
}

void SubscriptionModel::SortByMessage(Received& deliveries) const {
  std::ranges::stable_sort(deliveries, {}, [&](const pubsub::ReceivedMessage& received) {
    return deliveries_.at(received.ack_id()).message;
  });
}

// The later messages of its key are called back, which counts against none of them.
void SubscriptionModel::Fail(int message, Window when) {
  for (const int other : KeyOf(message)) {
    if (other <= message) continue;
    unacked_.at(other).lease.reset();
    unacked_.at(other).is_held = Waiting::kNo;
  }
  Waiting& waiting = unacked_.at(message);
  if (waiting.failures + 1 == features_.max_attempts) {
    waiting.is_held = Waiting::kExhausted;
    if (IsFirst(message)) Forward(message);
    return;
  }
  waiting.lease.reset();
  const absl::Duration backoff = features_.BackoffAfter(++waiting.failures);
  if (backoff > absl::ZeroDuration()) {
    waiting.backoff = After({when.from - kBackoffSlack, when.until}, backoff);
  }
}

void SubscriptionModel::Forward(int message) {
  dead_letters_.push_back(message);
  totals_.set_dead_lettered(totals_.dead_lettered() + 1);
  Remove(message);
}

void SubscriptionModel::Remove(int message) {
  std::vector<int> key = KeyOf(message);
  std::erase(key, message);
  unacked_.erase(message);
  if (key.empty()) return;
  const auto is_held = unacked_.at(key.front()).is_held;
  if (is_held == Waiting::kExhausted) Forward(key.front());
  if (is_held == Waiting::kAcked) {
    totals_.set_acked(totals_.acked() + 1);
    Remove(key.front());
  }
}

void SubscriptionModel::Replace(const std::set<int>& unacked, absl::Time now) {
  ++seeks_;
  unacked_.clear();
  for (const int message : unacked) {
    if (features_.Admits(topic_.messages[message])) Add(message, now);
  }
}

void SubscriptionModel::Add(int message, absl::Time now) {
  const Window expires = Expiry(message, std::max(features_.retention, topic_.retention), now);
  unacked_[message] = {expires};
  if (features_.retains_acked) kept_though_acked_[message] = expires;
}

Window SubscriptionModel::Expiry(int message, absl::Duration retention, absl::Time now) const {
  const absl::Time due = FromProto(topic_.messages[message].publish_time()) + retention;
  return {due, std::max(due, now) + kRetentionSlack};
}

}  // namespace tidings
