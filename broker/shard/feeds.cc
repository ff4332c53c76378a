#include "broker/shard/feeds.h"

#include <algorithm>

namespace tidings {
namespace {

// Ending leases looks at all of a feed's, so it waits until several may be due.
constexpr absl::Duration kLeaseGrain = absl::Milliseconds(100);

constexpr absl::Duration kUnreadableRetry = absl::Seconds(10);
// A broker has this long to fetch what it was offered.
constexpr absl::Duration kOfferLife = absl::Milliseconds(20);
constexpr int kLeastReadAhead = 256;

}  // namespace

void Feeds::Fetch(FeedKey key, const FetchRequest& request, Reply<FetchResult> reply) {
  if (!group_.IsCurrent()) return reply(Declined("this broker does not lead the shard"));
  Active* active = FindOrStart(key);
  if (active == nullptr) return reply(absl::NotFoundError("the subscription has been deleted"));
  const NodeId reader = BrokerOf(request.receiver);
  FetchRequest allowed = request;
  allowed.limit.messages =
      std::min(request.limit.messages, active->offers.Claim(reader, active->feed.Available()));
  FetchResult result;
  const std::optional<Offset> missing =
      active->feed.Take(allowed, records_.cache(), loop_.Uptime(), result);
  if (missing && result.leased.runs.empty()) {
    return LoadAndFetch(key, *missing, request, std::move(reply));
  }
  result.available = active->offers.Settle(reader, result.available);
  SetTimer(key, *active);
  reply(std::move(result));
  Announce(key, *active);  // It may have left some of what it was offered.
}

void Feeds::LoadAndFetch(FeedKey key, Offset offset, const FetchRequest& request,
                         Reply<FetchResult> reply) {
  const OffsetSet& acked = partitions_.at(key.topic).cursors.at(key.subscription).acked;
  const int messages = std::max(static_cast<int>(request.limit.messages), kLeastReadAhead);
  records_.Load(
      key.topic, offset, acked, messages,
      [this, key, offset, request, reply = std::move(reply)](const absl::Status& status) mutable {
        // A message that was acked meanwhile may simply be gone.
        if (Feed* feed = Find(key); !status.ok() && feed != nullptr) {
          feed->Postpone(offset, loop_.Uptime() + kUnreadableRetry);
        }
        Fetch(key, request, std::move(reply));
      });
}

void Feeds::SetLease(FeedKey key, absl::Span<const DeliveryRef> deliveries, absl::Duration lease) {
  const auto it = active_.find(key);
  if (it == active_.end()) return;
  const absl::Duration now = loop_.Uptime();
  it->second.feed.SetDeadline(deliveries, now + lease, now);
  SetTimer(key, it->second);
  Announce(key, it->second);
}

Feed* Feeds::Find(FeedKey key) {
  const auto it = active_.find(key);
  return it == active_.end() ? nullptr : &it->second.feed;
}

void Feeds::Remove(FeedKey key) {
  const auto gone = active_.extract(key);
  if (!gone) return;
  for (const NodeId node : gone.mapped().offers.nodes())
    listener_.OnDeleted(node, key.subscription);
}

void Feeds::Restate(NodeId reader) {
  for (const auto& [key, active] : active_) {
    if (std::ranges::count(active.offers.nodes(), reader) == 0) continue;
    listener_.OnRestated(reader, key.subscription, partitions_.at(key.topic).state.number(),
                         active.feed.outstanding());
  }
}

void Feeds::Announce(TopicId topic) {
  for (auto it = active_.lower_bound({topic, CursorId{}});
       it != active_.end() && it->first.topic == topic; ++it) {
    Announce(it->first, it->second);
  }
}

Feeds::Active* Feeds::FindOrStart(FeedKey key) {
  if (const auto it = active_.find(key); it != active_.end()) return &it->second;
  const auto partition = partitions_.find(key.topic);
  if (partition == partitions_.end()) return nullptr;
  const Cursor* cursor = partition->second.Find(key.subscription);
  if (cursor == nullptr) return nullptr;
  // From the clock, so that an ack id from before a restart is unlikely to match a new lease.
  const auto generation = static_cast<uint32_t>(absl::ToUnixMicros(loop_.Now()));
  return &active_.emplace(key, Active{Feed(key.topic, partition->second, *cursor, generation)})
              .first->second;
}

void Feeds::Announce(FeedKey key, Active& active) {
  const uint32_t partition = partitions_.at(key.topic).state.number();
  if (const Outstanding changed = active.feed.TakeChanges(); !changed.empty()) {
    listener_.OnOutstanding(key.subscription, partition, changed);
  }
  for (const auto& [reader, messages] : active.offers.Share(active.feed.Available())) {
    listener_.OnAvailable(reader, key.subscription, partition, messages);
  }
  if (active.offers.holds_any()) ReleaseOffersSoon(key, active);
}

void Feeds::ReleaseOffersSoon(FeedKey key, Active& active) {
  if (std::exchange(active.releases_offers, true)) return;
  loop_.PostAfter(kOfferLife, [this, key] {
    const auto it = active_.find(key);
    if (it == active_.end()) return;
    it->second.releases_offers = false;
    it->second.offers.ReleaseAll();
    Announce(key, it->second);
  });
}

void Feeds::SetTimer(FeedKey key, Active& active) {
  const absl::Duration due = active.feed.earliest_deadline();
  if (due >= active.timer) return;
  active.timer = due;
  loop_.PostAfter(due - loop_.Uptime() + kLeaseGrain, [this, key, due] { OnTimer(key, due); });
}

void Feeds::OnTimer(FeedKey key, absl::Duration timer) {
  const auto it = active_.find(key);
  if (it == active_.end() || it->second.timer != timer) return;
  Active& active = it->second;
  active.timer = absl::InfiniteDuration();
  active.feed.ExpireLeases(loop_.Uptime());
  SetTimer(key, active);
  Announce(key, active);
}

}  // namespace tidings
