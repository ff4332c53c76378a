#pragma once

#include <deque>
#include <optional>

#include "absl/types/span.h"
#include "broker/partition/partition.h"
#include "broker/shard/delivery.h"
#include "broker/shard/lease_table.h"
#include "broker/shard/record_cache.h"

namespace tidings {

// Decides which unacked messages of one subscription in one partition go out next. None of this is
// stored: after a restart they all go out again. Times are uptimes. Not thread-safe.
class Feed {
 public:
  // The most messages that can be out, or back and waiting, so that memory stays bounded.
  static constexpr int64_t kMaxInFlight = 250'000;

  // `partition` and `cursor` outlive it. Generations count on from `generation`.
  Feed(TopicId topic, const Partition& partition, const Cursor& cursor, uint32_t generation)
      : topic_(topic), partition_(partition), cursor_(cursor), generation_(generation) {}

  int64_t Available() const;

  // Leases messages into `result`. If it stopped at one that is not in `cache`, returns its offset.
  std::optional<Offset> Take(const FetchRequest& request, const RecordCache& cache,
                             absl::Duration now, FetchResult& result);

  // Sets the message that Take stopped at aside until `retry`, so that the others can go.
  // It does nothing if that one is no longer next.
  void Postpone(Offset offset, absl::Duration retry);

  // A `deadline` that is not after `now` gives the messages back.
  void SetDeadline(absl::Span<const DeliveryRef> deliveries, absl::Duration deadline,
                   absl::Duration now);
  void ExpireLeases(absl::Duration now);

  // These follow a change to the cursor.
  void OnAcked(const stored::Ack& ack);
  void OnSkipped();
  void OnSought();

  absl::Duration earliest_deadline() const { return leases_.earliest_deadline(); }
  // What is left to the receivers whose leases have ended since the last call.
  Outstanding TakeChanges();
  const Outstanding& outstanding() const { return outstanding_; }

 private:
  // The next message to go out, if any. Pop removes it.
  std::optional<Offset> Peek();
  void Pop(Offset offset);

  const TopicId topic_;
  const Partition& partition_;
  const Cursor& cursor_;

  // Every unacked message before `next_` is either leased or returned.
  Offset next_ = 0;
  LeaseTable leases_;
  std::deque<Offset> returned_;  // May hold some that have been acked since.

  // It alternates, or a message that is always nacked could keep new ones out.
  bool returned_first_ = true;
  uint32_t generation_;
  Credits credits_;
  Outstanding outstanding_;  // Before those credits.
};

}  // namespace tidings
