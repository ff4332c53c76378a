#include "broker/shard/feed.h"

#include <algorithm>

#include "broker/partition/entry.h"

namespace tidings {
namespace {

constexpr uint32_t kGenerations = 1 << 21;  // Three bytes of an ack id.

void AddToRuns(const std::shared_ptr<const Record>& record, Offset offset, Leased& leased) {
  if (leased.runs.empty() || leased.runs.back().record != record ||
      leased.runs.back().end != offset) {
    leased.runs.push_back({record, offset, offset});
  }
  ++leased.runs.back().end;
}

}  // namespace

int64_t Feed::Available() const {
  if (cursor_.is_seeking()) return 0;
  return std::min<int64_t>(partition_.UnackedMessages(cursor_), kMaxInFlight) -
         static_cast<int64_t>(leases_.size());
}

std::optional<Offset> Feed::Take(const FetchRequest& request, const RecordCache& cache,
                                 absl::Duration now, FetchResult& result) {
  Leased& leased = result.leased;
  generation_ = (generation_ + 1) % kGenerations;
  leased.partition = partition_.state.number();
  leased.first_message_id = partition_.MessageId(0);
  leased.epoch = cursor_.state.epoch();
  leased.generation = generation_;

  const int64_t wanted = std::min(request.limit.messages, Available());
  const absl::Duration deadline = now + request.lease;
  int64_t room = request.room_bytes;
  std::shared_ptr<const Record> record;
  std::optional<Offset> missing;
  while (leased.total.messages < wanted && leased.total.bytes < request.limit.bytes) {
    const Offset offset = Peek().value();
    if (!record || !record->Holds(offset)) {
      if (result.record_bytes >= request.room_for_records) break;
      record = cache.Find(topic_, offset);
      if (!record) {
        missing = offset;
        break;
      }
      result.record_bytes += static_cast<int64_t>(record->MemoryBytes());
    }
    const auto size = static_cast<uint32_t>(record->Message(offset).size());
    room -= size + kDeliveryOverheadBytes;
    if (room < 0 && !(request.response_is_empty && leased.runs.empty())) break;
    Pop(offset);
    leases_.Grant(offset, {deadline, generation_, size, request.receiver});
    AddToRuns(record, offset, leased);
    ++leased.total.messages;
    leased.total.bytes += size;
  }
  if (!leased.runs.empty()) returned_first_ = returned_.empty() || !returned_first_;
  result.response_is_full = room <= 0 || result.record_bytes >= request.room_for_records;
  result.available = Available();
  if (leased.total.messages > 0) outstanding_[request.receiver] += leased.total;
  if (const auto it = outstanding_.find(request.receiver); it != outstanding_.end()) {
    result.outstanding = it->second;
  }
  return missing;
}

void Feed::Postpone(Offset offset, absl::Duration retry) {
  if (Available() == 0 || Peek() != offset) return;
  Pop(offset);
  leases_.Grant(offset, {retry, kGenerations, 0, ReceiverId::kNobody});
}

void Feed::SetDeadline(absl::Span<const DeliveryRef> deliveries, absl::Duration deadline,
                       absl::Duration now) {
  for (const DeliveryRef& delivery : deliveries) {
    if (delivery.epoch != cursor_.state.epoch()) continue;
    if (deadline > now) {
      leases_.Extend(delivery.offset, delivery.generation, deadline);
    } else if (leases_.Holds(delivery.offset, delivery.generation)) {
      leases_.End(delivery.offset, credits_);
      returned_.push_back(delivery.offset);
    }
  }
}

Outstanding Feed::TakeChanges() {
  Outstanding changed = std::exchange(credits_, {});
  changed.erase(ReceiverId::kNobody);
  for (auto& [receiver, amount] : changed) {
    outstanding_.at(receiver) -= amount;
    amount = outstanding_.at(receiver);
    if (amount.messages == 0) outstanding_.erase(receiver);
  }
  return changed;
}

void Feed::ExpireLeases(absl::Duration now) {
  const std::vector<Offset> expired = leases_.TakeExpired(now, credits_);
  returned_.insert(returned_.end(), expired.begin(), expired.end());
}

void Feed::OnAcked(const stored::Ack& ack) {
  ForEachAcked(ack, [this](Offset offset, uint32_t) { leases_.End(offset, credits_); });
}

void Feed::OnSkipped() { leases_.EndAcked(cursor_.acked, credits_); }

void Feed::OnSought() {
  leases_.EndAll(credits_);
  returned_.clear();
  next_ = 0;
}

std::optional<Offset> Feed::Peek() {
  while (!returned_.empty() && cursor_.acked.Contains(returned_.front())) returned_.pop_front();
  next_ = cursor_.acked.NextAbsent(next_);
  const bool has_new = next_ < partition_.state.end();
  if (returned_.empty()) return has_new ? std::optional(next_) : std::nullopt;
  const bool has_room = leases_.size() + returned_.size() < kMaxInFlight;
  return has_new && has_room && !returned_first_ ? next_ : returned_.front();
}

void Feed::Pop(Offset offset) {
  if (offset == next_) {
    ++next_;
  } else {
    returned_.pop_front();
  }
}

}  // namespace tidings
