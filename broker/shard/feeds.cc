#include "broker/shard/feeds.h"

#include <algorithm>

#include "common/log.h"

namespace tidings {
namespace {

// Ending leases looks at all of a feed's, so it waits until several may be due.
constexpr absl::Duration kLeaseGrain = absl::Milliseconds(100);

constexpr absl::Duration kUnreadableRetry = absl::Minutes(1);
constexpr int kLeastReadAhead = 256;

}  // namespace

void Feeds::Fetch(FeedKey key, const FetchRequest& request, Reply<FetchResult> reply) {
  Active* active = FindOrStart(key);
  if (active == nullptr) return reply(absl::NotFoundError("the subscription has been deleted"));
  FetchResult result;
  const std::optional<Offset> missing =
      active->feed.Take(request, records_.cache(), loop_.Uptime(), result);
  if (missing && result.leased.runs.empty()) {
    return LoadAndFetch(key, *missing, request, std::move(reply));
  }
  active->listener_waits = result.available == 0;
  SetTimer(key, *active);
  reply(std::move(result));
}

void Feeds::LoadAndFetch(FeedKey key, Offset offset, const FetchRequest& request,
                         Reply<FetchResult> reply) {
  const OffsetSet& acked = partitions_.at(key.topic).cursors.at(key.subscription).acked;
  const int messages = std::max(static_cast<int>(request.limit.messages), kLeastReadAhead);
  records_.Load(
      key.topic, offset, acked, messages,
      [this, key, offset, request, reply = std::move(reply)](const absl::Status& status) mutable {
        // A message that was acked meanwhile may simply be gone.
        if (Feed* feed = Find(key); !status.ok() && feed != nullptr &&
                                    feed->Postpone(offset, loop_.Uptime() + kUnreadableRetry)) {
          LogError("cannot read a message; it stays in the backlog", {{"error", status.message()}});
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
  if (active_.erase(key) > 0) listener_.OnDeleted(key.subscription);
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
  if (Credits credits = active.feed.TakeCredits(); !credits.empty()) {
    listener_.OnCredit(key.subscription, std::move(credits));
  }
  if (const int64_t available = active.feed.Available(); available > 0 && active.listener_waits) {
    active.listener_waits = false;
    listener_.OnAvailable(key.subscription, partitions_.at(key.topic).state.number(), available);
  }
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
