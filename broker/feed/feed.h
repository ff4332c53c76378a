#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "broker/feed/delivery.h"
#include "broker/feed/feed_state.h"
#include "broker/feed/journal.h"
#include "broker/feed/lineup.h"
#include "broker/feed/ordered_lineup.h"

namespace tidings {

// The deliveries of one subscription in one partition, at its leader: it leases messages, and
// decides what an ack, a nack or an expiry means. What has to outlive the leader goes into its
// journal. It has no clock, disk or log of its own. Not thread-safe.
class Feed {
 public:
  struct Moment {
    absl::Duration uptime;
    absl::Time time;  // By the cluster's clock.
  };

  // Takes up the leases that the cursor has stored. A majority's clocks have reached `now.time`.
  // The partition and the cache outlive it.
  Feed(FeedKey key, const Partition& partition, const RecordCache& cache, const FeedLimits& limits,
       Moment now);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  int64_t Available() { return lineup_->Available(); }

  // Leases messages into `result`. If it stopped at one that is not in memory, returns that.
  std::optional<Handout::Obstacle> Take(const FetchRequest& request, Moment now,
                                        FetchResult& result);
  // Whether they may go out only once the journal is in the log.
  bool IsStored(const Leased& leased) const;
  ReadAhead ReadAheadOf(Offset first, ReceiverId receiver) {
    return lineup_->ReadAheadOf(first, receiver);
  }
  // Sets a message that cannot be read aside until `retry`, so that the others can go.
  void Postpone(const Handout::Obstacle& message, absl::Duration retry);

  // Only exactly-once delivery refuses any.
  Refusals Settle(const Settlement& settlement, absl::Span<const DeliveryRef> deliveries,
                  Moment now);

  // Ends the leases and delays that are due.
  void Wake(absl::Duration now);
  absl::Duration next_wake() const;

  // The next messages for the dead-letter topic. If the first is not in memory, returns its offset.
  std::optional<Offset> TakeDeadLetters(Leased& letters);
  ReadAhead ReadAheadOfDeadLetters() const;
  bool has_dead_letters() const { return !dead_letters_.empty(); }
  enum class Forwarding { kStored, kRefused, kToBeRetried };
  void OnForwarded(const Leased& letters, Forwarding outcome, absl::Duration now);
  // It goes to subscribers again.
  void OnNotForwarded(Offset offset, absl::Duration now);

  // These follow a change to the cursor.
  void OnAcked(const stored::Ack& ack);
  void OnLogged(const stored::LeaseChanges& changes);
  void OnSkipped();
  void OnSought();

  // Call these after any of the above. The entries go into the log in their order.
  void Refresh(absl::Duration now);
  std::vector<Payload> TakeEntries() { return journal_.Take(key_, state_.cursor.state.epoch()); }
  Outstanding TakeChanges() { return state_.leases.TakeChanges(); }

  const FeedState& state() const { return state_; }
  // Null without ordering.
  OrderedLineup* ordered() const { return ordered_; }

 private:
  enum class Blame { kNone, kCounts };

  struct Successor {
    Offset offset;
    uint32_t size;
  };

  const stored::DeliveryPolicy& policy() const { return state_.cursor.policy(); }
  bool IsStored(uint64_t key) const { return key != 0 || policy().exactly_once(); }
  static Journal::Bound BoundOf(absl::Duration lease, Moment now);
  void StartLineup();
  void RestoreLeases(Moment now);
  void Resume(const FetchRequest& request, absl::Duration now);

  // In feed_acks.cc.
  std::optional<RefusalCause> Ack(const DeliveryRef& delivery, absl::Duration now);
  std::optional<RefusalCause> SetDeadline(const Settlement& settlement, const DeliveryRef& delivery,
                                          Moment now);
  bool IsLeaving(Offset offset);
  void Accept(Offset offset, uint32_t size);
  void ReleaseSuccessors(Offset offset);
  void Forget(Offset offset);

  // In feed_failures.cc.
  void Fail(Offset offset, Blame blame, absl::Duration now);
  void Return(Offset offset, uint32_t failures, absl::Duration now);
  void Exhaust(Offset offset, Lease& lease);
  std::optional<Lease> EndLease(Offset offset);

  const FeedKey key_;
  FeedState state_;
  std::unique_ptr<Lineup> lineup_;
  OrderedLineup* ordered_ = nullptr;
  Journal journal_;
  uint64_t generation_;

  // The ordered messages that wait for the one before them to be acked, by its offset.
  absl::flat_hash_map<Offset, Successor> successors_;
  // Ordered messages without a lease whose acks are on the way into the log.
  absl::flat_hash_set<Offset> late_acks_;
  std::deque<Offset> dead_letters_;  // May hold some that have gone since.
};

}  // namespace tidings
