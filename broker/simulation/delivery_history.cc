#include "broker/simulation/delivery_history.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

using Delivery = DeliveryHistory::Delivery;

const std::string& DataIn(const Delivery& delivery) { return delivery.received.message().data(); }

// With exactly-once or an ordering key, a lease outlives its leader.
absl::Duration SureUntil(const Delivery& delivery) {
  absl::Duration until = delivery.lasts_until;
  for (const Delivery* earlier : delivery.follows) {
    if (!earlier->cannot_fail) until = std::min(until, earlier->lasts_until);
  }
  return until;
}

// Neither lease can have ended before the other began.
bool Overlap(const Delivery& one, const Delivery& other) {
  return one.received_at < SureUntil(other) && other.received_at < SureUntil(one);
}

}  // namespace

void DeliveryHistory::OnReturning(Receiver& receiver) {
  receiver.asked_at = clock_.Uptime();
  if (features_.exactly_once) return;
  // The broker may doubt that these arrived, and send them again.
  for (Delivery& delivery : deliveries_) {
    if (delivery.receiver != receiver.id) continue;
    delivery.lasts_until = std::min(delivery.lasts_until, clock_.Uptime());
  }
}

DeliveryHistory::Deliveries DeliveryHistory::OnDelivered(Receiver& receiver,
                                                         const Received& response) {
  topic_.OnDelivered(id_, response, receiver.asked_at);
  Deliveries made;
  for (const pubsub::ReceivedMessage& received : response) {
    if (!topic_.verdict().ok()) break;
    Delivery& delivery =
        deliveries_.emplace_back(Delivery{received, receiver.id, receiver.asked_at, clock_.Uptime(),
                                          receiver.asked_at + features_.lease});
    const std::string& data = DataIn(delivery);
    if (!features_.Admits(received.message())) Fail(data, "came through the filter");
    if (received.delivery_attempt() > 1 + MostFailures(data)) Fail(data, "has too many attempts");
    if (features_.ordered && !received.message().ordering_key().empty()) {
      CheckOrder(receiver, delivery);
      CheckOneReceiver(delivery);
    }
    if (features_.exactly_once) CheckExactlyOnce(delivery);
    fates_[data].deliveries.push_back(&delivery);
    made.push_back(&delivery);
  }
  receiver.asked_at = clock_.Uptime();
  return made;
}

// Each earlier message of the key has left, or has come to this receiver since its last redelivery.
void DeliveryHistory::CheckOrder(Receiver& receiver, Delivery& delivery) {
  const std::string& data = DataIn(delivery);
  const std::string& key = delivery.received.message().ordering_key();
  std::vector<const Delivery*>& run = receiver.unbroken_runs[key];
  std::erase_if(run, [](const Delivery* earlier) { return earlier->cannot_fail; });
  run.erase(std::ranges::find_if(run,
                                 [&](const Delivery* earlier) {
                                   return DataIn(*earlier) == data ||
                                          topic_.Precedes(data, DataIn(*earlier));
                                 }),
            run.end());
  for (const std::string& other : topic_.WithKey(key)) {
    if (!topic_.Precedes(other, data) || !features_.Admits(topic_.Published(other))) continue;
    const auto is_other = [&](const Delivery* earlier) { return DataIn(*earlier) == other; };
    if (!MayHaveLeft(other) && std::ranges::none_of(run, is_other)) {
      Fail(data, "came ahead of " + Label(other));
    }
  }
  delivery.follows = run;
  run.push_back(&delivery);
}

void DeliveryHistory::CheckOneReceiver(const Delivery& delivery) {
  for (const std::string& data : topic_.WithKey(delivery.received.message().ordering_key())) {
    if (MayHaveLeft(data) || MayHaveLeft(DataIn(delivery))) continue;
    for (const Delivery* other : fates_[data].deliveries) {
      if (other->receiver != delivery.receiver && Overlap(*other, delivery)) {
        Fail(DataIn(delivery), "came while another subscriber had its key, with " + Label(data));
      }
    }
  }
}

void DeliveryHistory::CheckExactlyOnce(const Delivery& delivery) {
  for (const Delivery* other : fates_[DataIn(delivery)].deliveries) {
    if (other->is_acked && other->received_at <= delivery.asked_at) {
      Fail(DataIn(delivery), "came after its ack was confirmed");
    }
    if (Overlap(*other, delivery)) Fail(DataIn(delivery), "came inside a lease");
  }
}

void DeliveryHistory::OnExtended(const Deliveries& deliveries, absl::Duration until,
                                 const absl::Status& answer) {
  if (!IsUnderstood("ModifyAckDeadline", answer)) return;
  for (Delivery* delivery : deliveries) {
    // Without exactly-once, the answer says neither that the lease lasted nor that this is stored.
    if (features_.exactly_once && !IsRefused(*delivery, answer) &&
        !RefusedIn(answer).contains(delivery->received.ack_id())) {
      delivery->lasts_until = std::max(delivery->lasts_until, until);
    }
  }
}

void DeliveryHistory::OnNacking(const Deliveries& deliveries) {
  for (Delivery* delivery : deliveries) {
    delivery->is_nacked = true;
    delivery->lasts_until = std::min(delivery->lasts_until, clock_.Uptime());
    ++fates_[DataIn(*delivery)].nacks;
  }
}

void DeliveryHistory::OnAcking(const Deliveries& deliveries) {
  for (const Delivery* delivery : deliveries) ++fates_[DataIn(*delivery)].acks;
}

DeliveryHistory::Deliveries DeliveryHistory::OnAckAnswered(const Deliveries& deliveries,
                                                           const absl::Status& answer) {
  if (!IsUnderstood("Acknowledge", answer)) return deliveries;
  const RefusedIds refusals = RefusedIn(answer);
  Deliveries again;
  for (Delivery* delivery : deliveries) {
    if (IsRefused(*delivery, answer)) {
      --fates_[DataIn(*delivery)].acks;
    } else if (refusals.contains(delivery->received.ack_id())) {
      again.push_back(delivery);
    } else {
      OnAcked(*delivery);
    }
  }
  return again;
}

void DeliveryHistory::OnAcked(Delivery& delivery) {
  const std::string& data = DataIn(delivery);
  delivery.is_acked = true;
  delivery.cannot_fail = features_.exactly_once || clock_.Uptime() < SureUntil(delivery);
  if (!features_.exactly_once) {
    // With ordering, an ack may be held and then undone.
    if (!features_.ordered) topic_.OnAcked(id_, {delivery.received}, clock_.Uptime());
    return;
  }
  for (const Delivery* other : fates_[data].deliveries) {
    if (other != &delivery && (other->is_acked || other->asked_at >= delivery.received_at)) {
      Fail(data, "was acked with an older id");
    }
  }
}

bool DeliveryHistory::IsRefused(const Delivery& delivery, const absl::Status& answer) {
  if (RefusedIn(answer)[delivery.received.ack_id()] != kInvalidAckId) return false;
  if (clock_.Uptime() < SureUntil(delivery)) Fail(DataIn(delivery), "had a live id refused");
  return true;
}

bool DeliveryHistory::IsUnderstood(const std::string& call, const absl::Status& answer) {
  if (features_.exactly_once && !RefusedIn(answer).empty()) return true;
  topic_.OnOutcome(call, answer);
  return answer.ok();
}

void DeliveryHistory::OnDeadLetter(const pubsub::PubsubMessage& letter) {
  const std::string& data = letter.data();
  if (!topic_.Knows(data)) return Fail(data, "was altered as a dead letter");
  const pubsub::PubsubMessage& original = topic_.Published(data);
  if (letter.ordering_key() != original.ordering_key() ||
      AttributeOf(letter, "color") != AttributeOf(original, "color")) {
    Fail(data, "was altered as a dead letter");
  }
  int count = 0;
  if (!absl::SimpleAtoi(AttributeOf(letter, "CloudPubSubDeadLetterSourceDeliveryCount"), &count) ||
      std::min(count, MostFailures(data)) < features_.max_attempts || features_.max_attempts == 0) {
    Fail(data, "was dead-lettered before its attempts were used");
  }
  fates_[data].is_dead_letter = true;
}

void DeliveryHistory::CheckRest(const Messages& rest, const v1::RegionBacklog& reported,
                                const Messages& stored) {
  std::set<std::string> left;
  for (const pubsub::PubsubMessage& message : rest) {
    left.insert(message.data());
    if (!features_.Admits(message)) Fail(message.data(), "came through the filter");
  }
  int64_t admitted = 0;
  for (const pubsub::PubsubMessage& message : stored) {
    if (!features_.Admits(message)) continue;
    ++admitted;
    const Fate& fate = fates_[message.data()];
    if (fate.acks == 0 && !fate.is_dead_letter && !left.contains(message.data())) {
      Fail(message.data(), "has left, neither acked nor dead-lettered");
    }
  }
  const v1::MessageTotals& totals = reported.totals();
  if (!HaveSameBacklog(reported, FiguresOf(rest)) || totals.received() != admitted ||
      totals.filtered() != std::ssize(stored) - admitted ||
      totals.acked() + totals.dead_lettered() != admitted - std::ssize(rest)) {
    topic_.Fail(absl::StrCat(id_, " was sent ", stored.size(), ", admits ", admitted, " and has ",
                             FiguresOf(rest).ShortDebugString(), ", but reports ",
                             reported.ShortDebugString()));
  }
}

int DeliveryHistory::MostFailures(const std::string& data) {
  return fates_[data].nacks +
         static_cast<int>((clock_.Uptime() - topic_.SentAt(data)) / features_.lease);
}

bool DeliveryHistory::MayHaveLeft(const std::string& data) {
  return fates_[data].acks > 0 ||
         (features_.max_attempts != 0 && MostFailures(data) >= features_.max_attempts);
}

void DeliveryHistory::Fail(const std::string& data, const std::string& what) {
  std::string text = absl::StrCat("on ", id_, " at ", absl::FormatDuration(clock_.Uptime()), ", ",
                                  Label(data), " ", what);
  for (const Delivery& delivery : deliveries_) {
    if (!topic_.verdict().ok() || DataIn(delivery) != data) continue;
    absl::StrAppend(&text, "\n  receiver ", delivery.receiver, " asked at ",
                    absl::FormatDuration(delivery.asked_at), " and got it at ",
                    absl::FormatDuration(delivery.received_at),
                    delivery.is_nacked ? ", nacked" : "", delivery.is_acked ? ", acked" : "");
  }
  topic_.Fail(text);
}

}  // namespace tidings
