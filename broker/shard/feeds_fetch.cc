// How Feeds serves a fetch, which may take it to the index, the segments and the log.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/shard/feeds.h"

namespace tidings {
namespace {

constexpr absl::Duration kUnreadableRetry = absl::Seconds(10);
constexpr int64_t kLeastReadAhead = 256;

absl::Status IndexUnreadable(const absl::Status& why) {
  return absl::UnavailableError(
      absl::StrCat("cannot read the index (", why.message(), "); try again"));
}

}  // namespace

struct Feeds::Fetching {
  // An ordered feed gets one read of each kind, and the reply says if it needs more.
  enum class Step { kSearch, kScan, kTake };

  FeedKey key;
  FetchRequest request;
  uint64_t number;
  Reply<FetchResult> reply;
  Step step = Step::kSearch;
};

void Feeds::Fetch(FeedKey key, const FetchRequest& request, Reply<FetchResult> reply) {
  const uint64_t number = fetches_[request.receiver] = ++last_fetch_;
  Continue(
      {key, request, number,
       [this, receiver = request.receiver, number, reply = std::move(reply)](auto result) mutable {
         if (IsNewest(receiver, number)) fetches_.erase(receiver);
         reply(std::move(result));
       }});
}

bool Feeds::IsNewest(ReceiverId receiver, uint64_t fetch) const {
  const auto it = fetches_.find(receiver);
  return it != fetches_.end() && it->second == fetch;
}

void Feeds::Continue(Fetching fetch) {
  if (!parts_.group.IsCurrent())
    return fetch.reply(Declined("this broker does not lead the shard"));
  // Its broker has given it up, and it would take the next one's messages for lost.
  if (!IsNewest(fetch.request.receiver, fetch.number))
    return fetch.reply(Declined("a later fetch has come"));
  Active* active = FindOrStart(fetch.key);
  if (active == nullptr)
    return fetch.reply(absl::NotFoundError("the subscription has been deleted"));
  const stored::DeliveryPolicy& policy = active->feed.state().cursor.policy();
  if (absl::Status status = CheckReceiver(fetch.request.kind, policy.push(), policy.detached());
      !status.ok()) {
    return fetch.reply(std::move(status));
  }
  active->feed.Refresh(loop_.Uptime());
  if (!ReadIndex(*active, fetch)) Take(*active, std::move(fetch));
}

// If it starts a read, it takes the fetch over.
bool Feeds::ReadIndex(Active& active, Fetching& fetch) {
  using Step = Fetching::Step;
  OrderedLineup* lineup = active.feed.ordered();
  if (lineup == nullptr || fetch.step == Step::kTake) return false;
  const TopicId topic = fetch.key.topic;
  const OffsetSet& acked = active.feed.state().cursor.acked;

  // Calls end(lineup) unless it is gone, and goes on.
  const auto then = [this, life = active.life](Fetching read, const absl::Status& status,
                                               auto end) {
    if (Active* alive = FindAlive(read.key, life)) {
      end(*alive->feed.ordered());
      Flush(read.key, *alive);
    }
    status.ok() ? Continue(std::move(read)) : read.reply(IndexUnreadable(status));
  };

  if (lineup->is_reading()) {
    fetch.step = Step::kTake;
    parts_.records.AfterReads(
        [this, fetch = std::move(fetch)]() mutable { Continue(std::move(fetch)); });
    return true;
  }
  std::vector<KeySearch> searches;
  if (std::exchange(fetch.step, Step::kScan) == Step::kSearch) searches = lineup->BeginSearches();
  if (!searches.empty()) {
    parts_.records.Search(
        topic, std::move(searches), lineup->scanned(), acked,
        [then, fetch = std::move(fetch)](const auto& searched, const absl::Status& status) mutable {
          then(std::move(fetch), status, [&](OrderedLineup& it) { it.EndSearches(searched); });
        });
    return true;
  }
  fetch.step = Step::kTake;
  const std::optional<Offset> from = lineup->BeginScan();
  if (!from) return false;
  parts_.records.Scan(topic, *from, acked, parts_.limits.look_ahead,
                      [then, fetch = std::move(fetch)](const auto& spans) mutable {
                        then(std::move(fetch), spans.status(), [&](OrderedLineup& it) {
                          it.EndScan(spans.value_or(std::vector<KeyedSpan>()));
                        });
                      });
  return true;
}

void Feeds::Take(Active& active, Fetching fetch) {
  const FeedKey key = fetch.key;
  Feed& feed = active.feed;
  FetchRequest allowed = fetch.request;
  const int64_t available = feed.Available();
  // Unless others have been offered some, the handout may find more than was known.
  if (const int64_t claim = active.offers.Claim(BrokerOf(allowed.receiver), available);
      claim < available && !allowed.is_urgent) {
    allowed.share = std::min(allowed.share, claim);
  }
  FetchResult result;
  const std::optional<Handout::Obstacle> missing = feed.Take(allowed, Now(), result);

  if (missing && result.leased.runs.empty()) {
    const int64_t messages = std::max(allowed.limit.messages, kLeastReadAhead);
    return parts_.records.Load(
        key.topic, missing->offset, feed.ReadAheadOf(missing->offset, allowed.receiver), messages,
        [this, missing, life = active.life, fetch = std::move(fetch)](const auto& status) mutable {
          // A message that was acked meanwhile may simply be gone.
          if (Active* alive = FindAlive(fetch.key, life); alive != nullptr && !status.ok()) {
            alive->feed.Postpone(*missing, loop_.Uptime() + kUnreadableRetry);
          }
          Continue(std::move(fetch));
        });
  }

  if (!feed.IsStored(result.leased)) {
    Answer(std::move(fetch), std::move(result));
    return Flush(key, active);
  }
  Flush(key, active,
        [this, fetch = std::move(fetch), result = std::move(result)](const auto& status) mutable {
          if (!status.ok()) return fetch.reply(status);
          const FeedKey answered = fetch.key;
          Answer(std::move(fetch), std::move(result));
          if (const auto it = active_.find(answered); it != active_.end()) {
            Announce(answered, it->second);  // It may have left some of what it was offered.
          }
        });
}

// What is left is as of now, so that the reply does not undo news that went before it.
void Feeds::Answer(Fetching fetch, FetchResult result) {
  const ReceiverId receiver = fetch.request.receiver;
  const auto it = active_.find(fetch.key);
  if (it == active_.end()) {
    result.available = 1;  // The next fetch learns what has become of the feed.
    return fetch.reply(std::move(result));
  }
  Feed& feed = it->second.feed;
  result.available = it->second.offers.Settle(BrokerOf(receiver), feed.Available());
  result.has_reserved = feed.ordered() != nullptr && feed.ordered()->HasReserved(receiver);
  const Outstanding& outstanding = feed.state().leases.outstanding();
  if (const auto out = outstanding.find(receiver); out != outstanding.end()) {
    result.outstanding = out->second;
  }
  fetch.reply(std::move(result));
}

}  // namespace tidings
