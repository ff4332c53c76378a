#include "broker/feed/handout.h"

namespace tidings {

Handout::Handout(FeedState& feed, const FetchRequest& request, absl::Duration now,
                 uint64_t generation, FetchResult& result)
    : feed_(feed),
      request_(request),
      deadline_(now + request.lease),
      result_(result),
      room_(request.room_bytes) {
  result.leased.partition = feed.partition.state.number();
  result.leased.first_message_id = feed.partition.MessageId(0);
  result.leased.epoch = feed.cursor.state.epoch();
  result.leased.generation = generation;
}

bool Handout::is_over() const {
  const Amount& total = result_.leased.total;
  return is_stopped_ || total.messages >= request_.limit.messages ||
         total.bytes >= request_.limit.bytes || !feed_.CanLease();
}

std::optional<uint32_t> Handout::Add(Offset offset, uint64_t key, uint64_t gap) {
  is_stopped_ = is_over() || !FindRecord(offset, key);
  if (is_stopped_) return std::nullopt;
  Leased& leased = result_.leased;
  const auto size = static_cast<uint32_t>(record_->Message(offset).size());
  if (feed_.cursor.state.has_doubtful() &&
      !feed_.cursor.filter->Matches(record_->Message(offset))) {
    unmatched_ = {offset, key, size};
    is_stopped_ = true;
    return std::nullopt;
  }
  room_ -= size + kDeliveryOverheadBytes;
  is_stopped_ = room_ < 0 && !(request_.response_is_empty && leased.runs.empty());
  if (is_stopped_) return std::nullopt;

  feed_.leases.Grant(offset, {deadline_, size, leased.generation, request_.receiver, key, gap});
  const bool shows_attempt = feed_.cursor.policy().has_dead_letter();
  leased.Add(record_, offset, shows_attempt ? feed_.FailuresOf(offset) + 1 : 0, key, gap);
  return size;
}

bool Handout::FindRecord(Offset offset, uint64_t key) {
  if (record_ && record_->Holds(offset)) return true;
  if (result_.record_bytes >= request_.room_for_records) return false;
  record_ = feed_.cache.Find(feed_.topic, offset);
  if (record_) {
    result_.record_bytes += static_cast<int64_t>(record_->MemoryBytes());
  } else {
    missing_ = {offset, key};
  }
  return record_ != nullptr;
}

std::optional<Handout::Obstacle> Handout::Finish() {
  feed_.leases.Charge(request_.receiver, result_.leased.total);
  result_.response_is_full = room_ <= 0 || result_.record_bytes >= request_.room_for_records;
  return missing_;
}

}  // namespace tidings
