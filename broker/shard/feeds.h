#pragma once

#include <map>
#include <vector>

#include "broker/partition/partition_rows.h"
#include "broker/replication/raft_group.h"
#include "broker/runtime/executor.h"
#include "broker/shard/feed.h"
#include "broker/shard/offers.h"
#include "broker/shard/record_store.h"

namespace tidings {

// A shard's deliveries: it keeps a Feed for each subscription that is being read, loads the records
// that they need, ends their leases on time and tells the listener what changed.
// Not thread-safe: the shard's loop owns it.
class Feeds {
 public:
  Feeds(const RaftGroup& group, const Partitions& partitions, RecordStore& records,
        ShardListener& listener)
      : group_(group),
        loop_(group.executor()),
        partitions_(partitions),
        records_(records),
        listener_(listener) {}

  // NOT_FOUND if the subscription is gone, and declined unless this broker surely leads. It waits
  // for the disk, but not for a publish.
  void Fetch(FeedKey key, const FetchRequest& request, Reply<FetchResult> reply);

  // A `lease` of zero gives the messages back.
  void SetLease(FeedKey key, absl::Span<const DeliveryRef> deliveries, absl::Duration lease);

  // Null unless someone has fetched. Call Announce after changing it.
  Feed* Find(FeedKey key);

  // Call it before the cursor goes.
  void Remove(FeedKey key);

  // Ends all leases, and tells nobody: readers learn that the leader has changed.
  void Clear() { active_.clear(); }
  // Tells a broker again what its receivers have leased.
  void Restate(NodeId reader);
  // Tells the listener of the credit and the messages that the topic's feeds now have.
  void Announce(TopicId topic);

 private:
  struct Active {
    Feed feed;
    Offers offers{};
    bool releases_offers = false;
    absl::Duration timer = absl::InfiniteDuration();
  };

  Active* FindOrStart(FeedKey key);
  void LoadAndFetch(FeedKey key, Offset offset, const FetchRequest& request,
                    Reply<FetchResult> reply);
  void Announce(FeedKey key, Active& active);
  void SetTimer(FeedKey key, Active& active);
  void OnTimer(FeedKey key, absl::Duration timer);

  void ReleaseOffersSoon(FeedKey key, Active& active);

  const RaftGroup& group_;
  Executor& loop_;
  const Partitions& partitions_;
  RecordStore& records_;
  ShardListener& listener_;
  std::map<FeedKey, Active> active_;
};

}  // namespace tidings
