// What a Feed makes of subscribers' acks and deadlines, and of messages that leave its cursor.

#include <algorithm>
#include <numeric>

#include "broker/feed/feed.h"

namespace tidings {

using State = Lease::State;

Refusals Feed::Settle(const Settlement& settlement, absl::Span<const DeliveryRef> deliveries,
                      Moment now) {
  std::vector<uint32_t> order(deliveries.size());
  std::iota(order.begin(), order.end(), 0);
  if (ordered_ != nullptr) {
    std::ranges::stable_sort(order, {}, [&](uint32_t index) { return deliveries[index].offset; });
  }
  const bool is_ack = settlement.kind == Settlement::Kind::kAck;
  // The first nack of a key voids its later leases, whose own nacks are sound all the same.
  absl::flat_hash_set<uint32_t> nacked;
  if (ordered_ != nullptr && policy().exactly_once() && !is_ack &&
      settlement.lease == absl::ZeroDuration()) {
    for (const uint32_t index : order) {
      const Lease* lease =
          state_.leases.Find(deliveries[index].offset, deliveries[index].generation);
      if (lease != nullptr && lease->deadline > now.uptime && lease->state == State::kOut) {
        nacked.insert(index);
      }
    }
  }

  Refusals refusals;
  for (const uint32_t index : order) {
    const DeliveryRef& delivery = deliveries[index];
    std::optional<RefusalCause> cause = RefusalCause::kInvalid;
    if (delivery.epoch == state_.cursor.state.epoch()) {
      cause = is_ack ? Ack(delivery, now.uptime) : SetDeadline(settlement, delivery, now);
    }
    if (cause && policy().exactly_once() && !nacked.contains(index)) {
      refusals.push_back({state_.partition.state.number(), index, *cause});
    }
  }
  return refusals;
}

std::optional<RefusalCause> Feed::Ack(const DeliveryRef& delivery, absl::Duration now) {
  const Offset offset = delivery.offset;
  if (ordered_ == nullptr && !policy().exactly_once()) {
    journal_.Ack(offset, delivery.size);
    return std::nullopt;
  }
  if (state_.cursor.acked.Contains(offset)) {
    if (state_.cursor.void_deliveries.MayHave(offset, delivery.generation))
      return RefusalCause::kInvalid;
    return std::nullopt;
  }
  Lease* lease = state_.leases.Find(offset, delivery.generation);
  const bool is_out = lease != nullptr && lease->state == State::kOut;
  if (policy().exactly_once()) {
    const bool is_repeat =
        lease != nullptr && (lease->state == State::kAcking || lease->state == State::kAckedEarly);
    if (!is_repeat && !(is_out && now < lease->deadline)) return RefusalCause::kInvalid;
  }
  if (delivery.gap == 0 || IsLeaving(offset - delivery.gap)) {
    Accept(offset, delivery.size);
    ReleaseSuccessors(offset);
    return std::nullopt;
  }
  // An early ack of a delivery that has ended counts for nothing: the message has to come again.
  if (is_out && !policy().exactly_once()) {
    state_.leases.SetState(*lease, State::kAckedEarly);
    successors_[offset - delivery.gap] = {offset, delivery.size};
  }
  return RefusalCause::kUnordered;
}

std::optional<RefusalCause> Feed::SetDeadline(const Settlement& settlement,
                                              const DeliveryRef& delivery, Moment now) {
  Lease* lease = state_.leases.Find(delivery.offset, delivery.generation);
  if (lease == nullptr || lease->state != State::kOut) return RefusalCause::kInvalid;
  if (policy().exactly_once() && now.uptime >= lease->deadline) return RefusalCause::kInvalid;
  if (settlement.lease == absl::ZeroDuration()) {
    const bool counts = settlement.kind != Settlement::Kind::kGiveBack;
    Fail(delivery.offset, counts ? Blame::kCounts : Blame::kNone, now.uptime);
    return std::nullopt;
  }
  lease->is_received = true;
  state_.leases.SetDeadline(*lease, now.uptime + settlement.lease);
  if (!IsStored(lease->key)) return std::nullopt;
  const StoredLeases::Run* stored = state_.cursor.leases.Find(delivery.offset);
  const Journal::Bound bound = BoundOf(settlement.lease, now);
  if (stored == nullptr || stored->generation != delivery.generation) {
    // It was granted before exactly-once delivery was switched on.
    journal_.Grant({nullptr, delivery.offset, delivery.offset + 1, 0, lease->key, lease->gap},
                   delivery.generation, bound);
  } else if (absl::Microseconds(stored->length_micros) < settlement.lease ||
             absl::FromUnixMicros(stored->until_micros) < now.time + settlement.lease) {
    journal_.Extend(delivery.offset, delivery.generation, bound);
  }
  return std::nullopt;
}

// Whether an entry that is proposed now would find the message acked.
bool Feed::IsLeaving(Offset offset) {
  if (state_.cursor.acked.Contains(offset) || late_acks_.contains(offset)) return true;
  const Lease* lease = state_.leases.Find(offset);
  return lease != nullptr && lease->state == State::kAcking;
}

void Feed::Accept(Offset offset, uint32_t size) {
  journal_.Ack(offset, size);
  if (Lease* lease = state_.leases.Find(offset)) {
    state_.leases.SetState(*lease, State::kAcking);
  } else {
    late_acks_.insert(offset);
  }
}

void Feed::ReleaseSuccessors(Offset offset) {
  while (!successors_.empty()) {
    const auto waiting = successors_.extract(offset);
    if (!waiting) return;
    offset = waiting.mapped().offset;
    Lease* lease = state_.leases.Find(offset);
    if (lease != nullptr && lease->state == State::kExhausted) return Exhaust(offset, *lease);
    if (lease == nullptr || lease->state != State::kAckedEarly) return;
    Accept(offset, waiting.mapped().size);
  }
}

void Feed::Forget(Offset offset) {
  const std::optional<Lease> lease = EndLease(offset);
  if (!lease) state_.delays.Remove(offset);
  if (ordered_ == nullptr) return;
  late_acks_.erase(offset);
  lease && lease->key != 0 ? ordered_->OnAcked(*lease) : ordered_->OnChanged(offset);
  ReleaseSuccessors(offset);
}

void Feed::OnAcked(const stored::Ack& ack) {
  ForEachAcked(ack, [this](Offset offset, uint32_t /*size*/) { Forget(offset); });
}

void Feed::OnSkipped() {
  const OffsetSet& acked = state_.cursor.acked;
  const auto is_acked = [&](Offset offset, const Lease&) { return acked.Contains(offset); };
  for (const Offset offset : state_.leases.Select(is_acked)) Forget(offset);
  state_.delays.RemoveBelow(acked.floor());
  if (ordered_ != nullptr) ordered_->OnSkipped();
}

}  // namespace tidings
