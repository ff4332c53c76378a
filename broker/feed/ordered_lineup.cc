#include "broker/feed/ordered_lineup.h"

#include <algorithm>
#include <utility>

namespace tidings {
namespace {

// A busy key would never be free, and so never move to a new subscriber.
constexpr absl::Duration kTenure = absl::Seconds(2);

constexpr int64_t kMostLeasedBytes = 1 << 30;

// What a receiver may have out of one key. Were it a stream's whole window, a stuck key would stop
// the others; and until a key has shown that it moves, it gets less.
Amount LimitOfLane(ReceiverKind kind, Amount window, bool is_flowing) {
  if (kind == ReceiverKind::kPush) return {1, 1};
  if (kind == ReceiverKind::kPull) return {window.messages, kMostLeasedBytes};
  const Amount half{std::min<int64_t>(window.messages / 2, 20'000),
                    std::min(window.bytes / 2, kMostLeasedBytes)};
  if (is_flowing) return half;
  return {std::min(half.messages, std::clamp<int64_t>(window.messages / 10, 16, 1000)), half.bytes};
}

int64_t UnitsOf(Span entry) {
  return entry.end == 0 ? 1 : static_cast<int64_t>(entry.end - entry.first);
}

}  // namespace

int64_t OrderedLineup::Available() {
  if (!feed_.CanLease()) return 0;
  const bool has_free = NextFree() != nullptr;
  return has_free ? free_units_ : !to_search_.empty() || is_reading_ || CanScan() ? 1 : 0;
}

void OrderedLineup::HandOut(Handout& handout) {
  const ReceiverId receiver = handout.request().receiver;
  const ReceiverId last = std::exchange(last_receiver_, receiver);
  is_shared_ |= last != receiver && last != ReceiverId::kNobody;

  // Those of its new keys that start again are free, and it must not lose them to another.
  for (const uint64_t key : std::exchange(inherited_, {})) {
    const auto it = lanes_.find(key);
    const Lane* lane = it == lanes_.end() ? nullptr : it->second.get();
    if (lane != nullptr && lane->leases == 0 && CanSend(*lane)) SendSpan(lane->next, handout);
  }

  while (!handout.is_over()) {
    const auto holder = holders_.find(receiver);
    const bool has_own = holder != holders_.end() && TrimReady(receiver, holder->second);
    FreeQueue* free = handout.share() > 0 ? NextFree() : nullptr;
    if (has_own && (free == nullptr || own_first_)) {
      std::deque<Offset>& ready = holder->second.ready;
      if (!SendSpan(ready.front(), handout)) return;
      ready.pop_front();
      own_first_ = false;
    } else if (free != nullptr) {
      SendFree(*free, handout);
    } else {
      return;
    }
  }
}

void OrderedLineup::SendFree(FreeQueue& queue, Handout& handout) {
  Span& entry = queue.front();
  if (entry.end == 0) {
    if (!SendSpan(entry.first, handout)) return;
    handout.UseShare();
    PopFree(queue);
  } else {
    const Offset first = entry.first;
    while (entry.first < entry.end && handout.share() > 0 && feed_.IsWaiting(entry.first) &&
           handout.Add(entry.first)) {
      handout.UseShare();
      ++entry.first;
      --free_units_;
    }
    if (entry.first == first) return;
  }
  retried_first_ = &queue == &fresh_;
  own_first_ = true;
}

// One publish request at a time, so that keys go out in about the order of their messages.
bool OrderedLineup::SendSpan(Offset next, Handout& handout) {
  const uint64_t key = nexts_.at(next);
  Lane& lane = Unpark(key, next);
  const FetchRequest& request = handout.request();
  const Amount limit = LimitOfLane(request.kind, request.window, lane.is_flowing);
  const Offset end = std::ranges::upper_bound(lane.spans, next, {}, &Span::end)->end;
  for (Offset offset = next; offset < end && !feed_.delays.Contains(offset);
       offset = feed_.cursor.acked.NextAbsent(offset + 1)) {
    const auto size = handout.Add(offset, key, lane.leases == 0 ? 0 : offset - lane.last_sent);
    if (!size) break;
    lane.last_sent = offset;
    lane.sent_to = offset + 1;
    lane.leased_bytes += *size;
    if (++lane.leases >= limit.messages || lane.leased_bytes >= limit.bytes) break;
  }
  if (lane.sent_to <= next) return false;
  HolderFor(request).last_generation = handout.generation();
  SetOwner(lane, request.receiver);
  Review(key, lane);
  return true;
}

OrderedLineup::Holder& OrderedLineup::HolderFor(const FetchRequest& request) {
  return holders_
      .try_emplace(request.receiver, Holder{request.kind, request.window, request.client})
      .first->second;
}

void OrderedLineup::PutBack(Offset offset) {
  if (offset < scanned_) PushFree(retried_, {offset, offset + 1});
}

ReadAhead OrderedLineup::ReadAheadOf(Offset /*first*/, ReceiverId receiver) {
  constexpr size_t kPerQueue = 512;
  std::vector<Offset> offsets;
  std::vector<Offset> lanes;
  for (const FreeQueue* queue : {&fresh_, &retried_}) {
    for (size_t i = 0; i < std::min(queue->size(), kPerQueue); ++i)
      lanes.push_back((*queue)[i].first);
  }
  if (const auto holder = holders_.find(receiver); holder != holders_.end()) {
    const std::deque<Offset>& ready = holder->second.ready;
    for (size_t i = 0; i < std::min(ready.size(), kPerQueue); ++i) lanes.push_back(ready[i]);
  }
  const auto depth = static_cast<ptrdiff_t>(kPerQueue / std::max<size_t>(lanes.size(), 1)) + 1;
  for (const Offset next : lanes) {
    offsets.push_back(next);
    const auto key = nexts_.find(next);
    const Lane* lane = key == nexts_.end() ? nullptr : lanes_.at(key->second).get();
    if (lane == nullptr) continue;
    const auto* span = std::ranges::upper_bound(lane->spans, next, {}, &Span::end);
    for (const auto* last = span + std::min(depth, lane->spans.end() - span); ++span < last;) {
      offsets.push_back(span->first);
    }
  }
  std::erase_if(offsets, [&](Offset offset) { return feed_.cache.Find(feed_.topic, offset); });
  return ReadAheadOfList(std::move(offsets));
}

void OrderedLineup::OnAcked(const Lease& lease) {
  Lane& lane = LaneOf(lease.key);
  --lane.leases;
  lane.leased_bytes -= lease.size;
  lane.is_flowing = true;
  lane.has_failed = false;
  if (is_shared_) lane.yields_at = std::min(lane.yields_at, now_ + kTenure);
  Touch(lease.key, lane);
}

void OrderedLineup::OnReturned(Offset offset, const Lease& lease) {
  Lane& lane = LaneOf(lease.key);
  --lane.leases;
  lane.leased_bytes -= lease.size;
  lane.sent_to = offset;
  lane.last_sent = offset - lease.gap;
  Touch(lease.key, lane);
}

void OrderedLineup::OnFailed(uint64_t key) {
  Lane& lane = LaneOf(key);
  lane.is_flowing = false;
  lane.has_failed = true;
}

void OrderedLineup::OnChanged(Offset offset) {
  const auto next = nexts_.find(offset);
  if (next == nexts_.end()) return;
  const uint64_t key = next->second;
  if (lanes_.at(key) == nullptr && !feed_.cursor.acked.Contains(offset)) {
    if (!feed_.delays.Contains(offset)) PushFree(retried_, {offset, 0});
    return;
  }
  Lane& lane = Unpark(key, offset);
  lane.is_queued = false;
  Touch(key, lane);
}

void OrderedLineup::OnSkipped() {
  const auto end = nexts_.lower_bound(feed_.cursor.acked.floor());
  for (auto next = nexts_.begin(); next != end; ++next) OnChanged(next->first);
}

void OrderedLineup::OnClosed(ReceiverId receiver) {
  const auto holder = holders_.find(receiver);
  if (holder == holders_.end() || std::exchange(holder->second.is_closed, true)) return;
  closed_.emplace(holder->second.client, receiver);
}

void OrderedLineup::Refresh(absl::Duration now) {
  now_ = now;
  ScanCached();
  for (const uint64_t key : std::exchange(dirty_, {})) {
    Lane& lane = *lanes_.at(key);
    lane.is_dirty = false;
    Review(key, lane);
  }
  // Nothing else does so while no subscriber fetches.
  NextFree();
}

std::vector<Offset> OrderedLineup::LeasesOf(uint64_t key, Offset from) const {
  const Lane& lane = *lanes_.at(key);
  std::vector<Offset> offsets;
  for (const auto* span = std::ranges::upper_bound(lane.spans, from, {}, &Span::end);
       span != lane.spans.end() && span->first < lane.sent_to; ++span) {
    for (Offset offset = std::max(from, span->first); offset < std::min(span->end, lane.sent_to);
         ++offset) {
      if (feed_.leases.Contains(offset)) offsets.push_back(offset);
    }
  }
  return offsets;
}

std::optional<uint64_t> OrderedLineup::FindLostHandout(const FetchRequest& request) {
  const auto holder = holders_.find(request.receiver);
  if (holder == holders_.end() || holder->second.last_generation <= request.last_generation) {
    return std::nullopt;
  }
  return std::exchange(holder->second.last_generation, 0);
}

std::vector<uint64_t> OrderedLineup::TakeOrphans(const FetchRequest& request) {
  std::vector<uint64_t> keys;
  if (request.client == 0 || closed_.erase(request.client) == 0) return keys;
  for (const auto& [key, lane] : lanes_) {
    if (lane == nullptr || lane->owner == ReceiverId::kNobody) continue;
    const Holder& holder = holders_.at(lane->owner);
    if (holder.is_closed && holder.client == request.client) keys.push_back(key);
  }
  std::ranges::sort(keys);
  return keys;
}

void OrderedLineup::Inherit(uint64_t key, const FetchRequest& request) {
  Lane& lane = LaneOf(key);
  HolderFor(request);
  SetOwner(lane, request.receiver);
  inherited_.push_back(key);
  Touch(key, lane);
}

bool OrderedLineup::HasReserved(ReceiverId receiver) {
  const auto holder = holders_.find(receiver);
  if (holder == holders_.end()) return false;
  holder->second.is_told = feed_.CanLease() && TrimReady(receiver, holder->second);
  if (!feed_.CanLease()) untold_.insert(receiver);
  return holder->second.is_told;
}

std::vector<ReceiverId> OrderedLineup::TakeReserved() {
  std::vector<ReceiverId> receivers;
  if (!feed_.CanLease()) return receivers;
  for (const ReceiverId receiver : std::exchange(untold_, {})) {
    const auto holder = holders_.find(receiver);
    if (holder == holders_.end() || holder->second.kind != ReceiverKind::kStream) continue;
    if (!holder->second.is_told && HasReserved(receiver)) receivers.push_back(receiver);
  }
  return receivers;
}

void OrderedLineup::Touch(uint64_t key, Lane& lane) {
  if (!lane.is_dirty) dirty_.push_back(key);
  lane.is_dirty = true;
}

// Brings all that follows from the lane's messages and leases up to date. It may delete the lane.
void OrderedLineup::Review(uint64_t key, Lane& lane) {
  DropAcked(lane);
  SetNext(key, lane);
  if (lane.leases == 0) {
    SetOwner(lane, ReceiverId::kNobody);
    lane.is_sealed = false;
    lane.yields_at = absl::InfiniteDuration();
  }
  lane.is_sealed |= now_ >= lane.yields_at;
  if (!lane.spans.empty()) {
    Queue(lane);
    if (lane.has_failed && lane.leases == 0) Shrink(key, lane);
  } else if (lane.more_from == kNone) {
    lanes_.erase(key);
  } else if (!lane.awaits_search) {
    lane.awaits_search = true;
    // A million stuck keys can expire at once, and one that is moving should not wait for those.
    lane.is_flowing ? to_search_.push_front(key) : to_search_.push_back(key);
  }
}

void OrderedLineup::DropAcked(Lane& lane) {
  auto* const first = std::ranges::find_if(lane.spans, [&](const Span& span) {
    return !feed_.cursor.acked.ContainsAll(span.first, span.end);
  });
  spans_ -= first - lane.spans.begin();
  lane.spans.erase(lane.spans.begin(), first);
}

void OrderedLineup::SetNext(uint64_t key, Lane& lane) {
  Offset next = kNone;
  for (const auto* span = std::ranges::upper_bound(lane.spans, lane.sent_to, {}, &Span::end);
       span != lane.spans.end() && next == kNone; ++span) {
    const Offset unacked = feed_.cursor.acked.NextAbsent(std::max(span->first, lane.sent_to));
    if (unacked < span->end) next = unacked;
  }
  if (next == lane.next) return;
  if (lane.next != kNone) nexts_.erase(lane.next);
  if (next != kNone) nexts_.emplace(next, key);
  lane.next = next;
  lane.is_queued = false;
}

void OrderedLineup::SetOwner(Lane& lane, ReceiverId owner) {
  const ReceiverId before = std::exchange(lane.owner, owner);
  if (before == owner) return;
  lane.is_queued = false;
  if (owner != ReceiverId::kNobody) ++holders_.at(owner).lanes;
  if (before == ReceiverId::kNobody || --holders_.at(before).lanes > 0) return;
  const auto [first, last] = closed_.equal_range(holders_.at(before).client);
  const auto closed =
      std::find_if(first, last, [&](const auto& item) { return item.second == before; });
  if (closed != last) closed_.erase(closed);
  holders_.erase(before);
}

void OrderedLineup::Queue(Lane& lane) {
  if (!CanSend(lane)) {
    lane.is_queued = false;
  } else if (lane.is_queued) {
    return;
  } else if (lane.leases == 0) {
    lane.is_queued = true;
    PushFree(lane.has_failed ? retried_ : fresh_, {lane.next, 0});
  } else {
    lane.is_queued = true;
    holders_.at(lane.owner).ready.push_back(lane.next);
    untold_.insert(lane.owner);
  }
}

bool OrderedLineup::CanSend(const Lane& lane) const {
  if (lane.next == kNone || lane.is_sealed || feed_.delays.Contains(lane.next)) return false;
  if (lane.leases == 0) return true;
  const Holder& holder = holders_.at(lane.owner);
  const Amount limit = LimitOfLane(holder.kind, holder.window, lane.is_flowing);
  return lane.leases < limit.messages && lane.leased_bytes < limit.bytes;
}

void OrderedLineup::PushFree(FreeQueue& queue, Span entry) {
  queue.push_back(entry);
  free_units_ += UnitsOf(entry);
}

void OrderedLineup::PopFree(FreeQueue& queue) {
  free_units_ -= UnitsOf(queue.front());
  queue.pop_front();
}

// Drops what is stale from the front. False if nothing is left.
bool OrderedLineup::TrimFree(FreeQueue& queue) {
  for (; !queue.empty(); PopFree(queue)) {
    Span& entry = queue.front();
    for (; entry.first < entry.end; ++entry.first, --free_units_) {
      if (feed_.IsWaiting(entry.first)) return true;
    }
    const auto next = entry.end == 0 ? nexts_.find(entry.first) : nexts_.end();
    if (next == nexts_.end() || feed_.delays.Contains(entry.first)) continue;
    const Lane* lane = lanes_.at(next->second).get();
    if (lane == nullptr || lane->leases == 0) return true;
  }
  return false;
}

OrderedLineup::FreeQueue* OrderedLineup::NextFree() {
  const bool has_fresh = TrimFree(fresh_);
  if (TrimFree(retried_) && (retried_first_ || !has_fresh)) return &retried_;
  return has_fresh ? &fresh_ : nullptr;
}

bool OrderedLineup::TrimReady(ReceiverId receiver, Holder& holder) {
  for (; !holder.ready.empty(); holder.ready.pop_front()) {
    const auto next = nexts_.find(holder.ready.front());
    const Lane* lane = next == nexts_.end() ? nullptr : lanes_.at(next->second).get();
    if (lane != nullptr && lane->owner == receiver && CanSend(*lane)) return true;
  }
  return false;
}

}  // namespace tidings
