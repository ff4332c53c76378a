#pragma once

#include <functional>
#include <map>
#include <vector>

#include "broker/cluster/cluster_clock.h"
#include "broker/feed/feed.h"
#include "broker/feed/offers.h"
#include "broker/partition/partition_rows.h"
#include "broker/replication/raft_group.h"
#include "broker/runtime/executor.h"
#include "broker/shard/record_store.h"

namespace tidings {

// Publishes messages of one ordering key to a dead-letter topic. `done` may come on any thread.
// NOT_FOUND means that the topic is missing, and any other error is worth another try.
using DeadLetterSink =
    std::function<void(const stored::DeliveryPolicy::DeadLetter&, const Leased&, Done done)>;

// A shard's deliveries: it keeps a Feed for each subscription that is being read, and gives them
// their records, their timers and the log. It tells the listener what changed.
// Not thread-safe: the shard's loop owns it.
class Feeds {
 public:
  struct Parts {
    RaftGroup& group;
    const Partitions& partitions;
    RecordStore& records;
    const ClusterClock& clock;
    ShardListener& listener;
    DeadLetterSink dead_letters;
    FeedLimits limits;
    std::function<void(TopicId)> on_change;
  };

  explicit Feeds(Parts parts) : parts_(std::move(parts)), loop_(parts_.group.executor()) {}

  // These two are declined unless this broker surely leads.

  // NOT_FOUND if the subscription is gone, and FAILED_PRECONDITION if it is not for this kind of
  // receiver. It waits for the disk, but not for a publish.
  void Fetch(FeedKey key, const FetchRequest& request, Reply<FetchResult> reply);

  // Acks are durable before the reply, and with exactly-once delivery so is all else.
  void Settle(FeedKey key, const Settlement& settlement, absl::Span<const DeliveryRef> deliveries,
              Reply<Refusals> reply);

  // A stream has ended, so another of its client may have its ordering keys.
  void OnClosed(FeedKey key, ReceiverId receiver);

  // Null unless it has had deliveries. Call Flush after changing it.
  Feed* Find(FeedKey key);
  const Feed* Find(FeedKey key) const { return const_cast<Feeds*>(this)->Find(key); }

  // After a seek or a detach, which end all leases.
  void OnSought(FeedKey key);

  // Call it before the cursor goes.
  void Remove(FeedKey key);

  // Keeps only the leases that are stored, and tells nobody: readers learn that the leader has
  // changed.
  void OnLeading(bool leading);

  // Tells a broker again what its receivers have leased.
  void Restate(NodeId reader);

  // Does what the changes to the topic's feeds call for.
  void Flush(TopicId topic);

 private:
  struct Active {
    Active(FeedKey key, const Parts& parts, Feed::Moment now, uint64_t life)
        : feed(key, parts.partitions.at(key.topic), parts.records.cache(), parts.limits, now),
          life(life) {}

    Feed feed;
    uint64_t life;  // Changes when a seek or a new leader makes the work in hand void.
    Offers offers;
    bool releases_offers = false;
    bool is_forwarding = false;
    absl::Duration timer = absl::InfiniteDuration();
  };

  Feed::Moment Now() const { return {loop_.Uptime(), parts_.clock.Now()}; }
  Active* FindOrStart(FeedKey key);
  Active* FindAlive(FeedKey key, uint64_t life);
  // `done` comes once the entries that it proposes are applied.
  void Flush(FeedKey key, Active& active, Done done = nullptr);
  void Announce(FeedKey key, Active& active);
  void SetTimer(FeedKey key, Active& active);
  void ReleaseOffersSoon(FeedKey key, Active& active);

  // In feeds_fetch.cc.
  struct Fetching;
  bool IsNewest(ReceiverId receiver, uint64_t fetch) const;
  void Continue(Fetching fetch);
  bool ReadIndex(Active& active, Fetching& fetch);
  void Take(Active& active, Fetching fetch);
  void Answer(Fetching fetch, FetchResult result);

  // In feeds_dead_letters.cc.
  void ForwardDeadLetters(FeedKey key, Active& active);
  void ForwardAgain(FeedKey key, uint64_t life, absl::Duration delay);

  const Parts parts_;
  Executor& loop_;
  std::map<FeedKey, Active> active_;
  uint64_t lives_ = 0;
  // The number of each receiver's newest fetch, until it is answered.
  absl::flat_hash_map<ReceiverId, uint64_t> fetches_;
  uint64_t last_fetch_ = 0;
};

}  // namespace tidings
