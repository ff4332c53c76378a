#include "broker/shard/feeds.h"

#include <algorithm>
#include <utility>

namespace tidings {
namespace {

// A broker has this long to fetch what it was offered.
constexpr absl::Duration kOfferLife = absl::Milliseconds(20);

}  // namespace

void Feeds::Settle(FeedKey key, const Settlement& settlement,
                   absl::Span<const DeliveryRef> deliveries, Reply<Refusals> reply) {
  if (!parts_.group.IsCurrent()) return reply(Declined("this broker does not lead the shard"));
  Active* active = FindOrStart(key);
  if (active == nullptr) return reply(Refusals());
  Refusals refusals = active->feed.Settle(settlement, deliveries, Now());
  if (settlement.kind != Settlement::Kind::kAck &&
      !active->feed.state().cursor.policy().exactly_once()) {
    Flush(key, *active);
    return reply(std::move(refusals));
  }
  Flush(key, *active,
        [refusals = std::move(refusals), reply = std::move(reply)](const auto& status) mutable {
          status.ok() ? reply(std::move(refusals)) : reply(status);
        });
}

void Feeds::OnClosed(FeedKey key, ReceiverId receiver) {
  if (Feed* feed = Find(key); feed != nullptr && feed->ordered() != nullptr) {
    feed->ordered()->OnClosed(receiver);
  }
}

Feed* Feeds::Find(FeedKey key) {
  const auto it = active_.find(key);
  return it == active_.end() ? nullptr : &it->second.feed;
}

void Feeds::OnSought(FeedKey key) {
  const auto it = active_.find(key);
  if (it == active_.end()) return;
  it->second.feed.OnSought();
  it->second.life = ++lives_;
  it->second.is_forwarding = false;
}

void Feeds::Remove(FeedKey key) {
  const auto gone = active_.extract(key);
  if (!gone) return;
  for (const NodeId node : gone.mapped().offers.nodes()) {
    parts_.listener.OnDeleted(node, key.subscription);
  }
}

void Feeds::OnLeading(bool leading) {
  active_.clear();
  if (!leading) return;
  // Stored leases have to expire, and lead to dead letters, though nobody fetches.
  for (const auto& [topic, partition] : parts_.partitions) {
    for (const auto& [id, cursor] : partition.cursors) {
      if (!cursor.leases.empty()) SetTimer({topic, id}, *FindOrStart({topic, id}));
    }
  }
}

void Feeds::Restate(NodeId reader) {
  for (const auto& [key, active] : active_) {
    if (std::ranges::count(active.offers.nodes(), reader) == 0) continue;
    const FeedState& state = active.feed.state();
    parts_.listener.OnRestated(reader, key.subscription, state.partition.state.number(),
                               state.leases.outstanding());
  }
}

void Feeds::Flush(TopicId topic) {
  for (auto it = active_.lower_bound({topic, CursorId{}});
       it != active_.end() && it->first.topic == topic; ++it) {
    Flush(it->first, it->second);
  }
}

Feeds::Active* Feeds::FindOrStart(FeedKey key) {
  if (const auto it = active_.find(key); it != active_.end()) return &it->second;
  const auto partition = parts_.partitions.find(key.topic);
  if (partition == parts_.partitions.end() || partition->second.Find(key.subscription) == nullptr) {
    return nullptr;
  }
  const Feed::Moment now{loop_.Uptime(), parts_.clock.Reached()};
  return &active_.try_emplace(key, key, parts_, now, ++lives_).first->second;
}

Feeds::Active* Feeds::FindAlive(FeedKey key, uint64_t life) {
  const auto it = active_.find(key);
  return it != active_.end() && it->second.life == life ? &it->second : nullptr;
}

void Feeds::Flush(FeedKey key, Active& active, Done done) {
  active.feed.Refresh(loop_.Uptime());
  std::vector<Payload> entries = active.feed.TakeEntries();
  for (Payload& entry : entries) {
    const bool is_awaited = done && &entry == &entries.back();
    parts_.group.Propose(std::move(entry),
                         is_awaited ? StatusTo(std::exchange(done, nullptr)) : nullptr);
  }
  if (done) done(absl::OkStatus());
  SetTimer(key, active);
  Announce(key, active);
  ForwardDeadLetters(key, active);
  parts_.on_change(key.topic);
}

void Feeds::Announce(FeedKey key, Active& active) {
  ShardListener& listener = parts_.listener;
  const uint32_t partition = active.feed.state().partition.state.number();
  if (const Outstanding changed = active.feed.TakeChanges(); !changed.empty()) {
    listener.OnOutstanding(key.subscription, partition, changed);
  }
  if (OrderedLineup* ordered = active.feed.ordered()) {
    for (const ReceiverId receiver : ordered->TakeReserved()) {
      listener.OnReserved(key.subscription, partition, receiver);
    }
  }
  for (const auto& [reader, messages] : active.offers.Share(active.feed.Available())) {
    listener.OnAvailable(reader, key.subscription, partition, messages);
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
  const absl::Duration due = active.feed.next_wake();
  if (due >= active.timer) return;
  active.timer = due;
  loop_.PostAfter(due - loop_.Uptime(), [this, key, due] {
    const auto it = active_.find(key);
    if (it == active_.end() || it->second.timer != due) return;
    it->second.timer = absl::InfiniteDuration();
    it->second.feed.Wake(std::max(loop_.Uptime(), due));
    Flush(key, it->second);
  });
}

}  // namespace tidings
