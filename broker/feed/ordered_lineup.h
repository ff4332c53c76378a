#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "broker/feed/lineup.h"
#include "broker/feed/spans.h"

namespace tidings {

// For a subscription with ordering. It scans the partition a little ahead of its subscribers, and
// sorts what it finds into a *lane* for each ordering key. A lane with messages out belongs to the
// receiver that has them, and any other is free. A lane remembers only its next few publish
// requests and finds the rest in the index, so a stuck key costs the same however much is behind
// it. A unit of share is a free lane, or a message without a key.
//
// After any of the On methods, call Refresh. Times are uptimes. Not thread-safe.
class OrderedLineup final : public Lineup {
 public:
  explicit OrderedLineup(const FeedState& feed) : feed_(feed) {}

  int64_t Available() override;
  void HandOut(Handout& handout) override;
  void PutBack(Offset offset) override;
  ReadAhead ReadAheadOf(Offset first, ReceiverId receiver) override;

  // An earlier leader's leases, in order. Nobody gets more of their key until they have ended.
  void OnRestored(uint64_t key, Span span);
  void OnAcked(const Lease& lease);
  // The key goes on from this message, whose later ones have come back before it.
  void OnReturned(Offset offset, const Lease& lease);
  // Follows that, unless the message reached nobody.
  void OnFailed(uint64_t key);
  // A message that had no lease is gone, or its delay has begun or ended.
  void OnChanged(Offset offset);
  void OnSkipped();
  // Nobody gets more of the key until all that is out has ended.
  void OnExhausted(uint64_t key) { LaneOf(key).is_sealed = true; }
  void OnClosed(ReceiverId receiver);
  void Refresh(absl::Duration now);

  // The key's leases from an offset on, in order.
  std::vector<Offset> LeasesOf(uint64_t key, Offset from) const;

  // The generation of the receiver's last handout, if the request shows that it never arrived.
  std::optional<uint64_t> FindLostHandout(const FetchRequest& request);
  // The keys of closed streams with the request's client id. Inherit gives it one.
  std::vector<uint64_t> TakeOrphans(const FetchRequest& request);
  void Inherit(uint64_t key, const FetchRequest& request);

  // Whether the receiver's own lanes have something for it. If not, TakeReserved will say when.
  bool HasReserved(ReceiverId receiver);
  std::vector<ReceiverId> TakeReserved();

  // Reads of the index, one at a time: each Begin is followed by its End, unless it gives nothing.
  bool is_reading() const { return is_reading_; }
  std::vector<KeySearch> BeginSearches();
  void EndSearches(const std::vector<KeySearch>& searches);
  std::optional<Offset> BeginScan();
  void EndScan(const std::vector<KeyedSpan>& spans);
  // All before this has been scanned.
  Offset scanned() const { return scanned_; }

 private:
  static constexpr Offset kNone = OffsetSet::kNone;

  struct Lane {
    // Its unacked messages, from the first. Those before `sent_to` have leases.
    absl::InlinedVector<Span, 1> spans;
    Offset sent_to = 0;
    Offset last_sent = kNone;
    Offset next = kNone;       // As in `nexts_`.
    Offset more_from = kNone;  // From here to `scanned_`, only the index knows its messages.
    ReceiverId owner = ReceiverId::kNobody;
    uint32_t leases = 0;
    uint32_t leased_bytes = 0;
    absl::Duration yields_at = absl::InfiniteDuration();
    bool is_sealed : 1 = false;
    bool is_flowing : 1 = false;  // It has had an ack since its last failure.
    bool has_failed : 1 = false;  // The reverse.
    bool is_queued : 1 = false;   // Under `next`, for its owner or as free.
    bool is_dirty : 1 = false;
    bool awaits_search : 1 = false;
  };

  // A receiver that owns lanes.
  struct Holder {
    ReceiverKind kind = ReceiverKind::kStream;
    Amount window{};
    uint64_t client = 0;
    uint64_t last_generation = 0;
    size_t lanes = 0;
    std::deque<Offset> ready{};  // The next messages of those that can go on. Some may be stale.
    bool is_told = false;
    bool is_closed = false;
  };

  // Free lanes, each as its next message with an `end` of 0, and messages without a key. Some may
  // be stale.
  using FreeQueue = std::deque<Span>;

  Lane& LaneOf(uint64_t key) { return *lanes_.at(key); }  // For a key that has leases.
  void Touch(uint64_t key, Lane& lane);
  void Review(uint64_t key, Lane& lane);
  void DropAcked(Lane& lane);
  void SetNext(uint64_t key, Lane& lane);
  void SetOwner(Lane& lane, ReceiverId owner);
  void Queue(Lane& lane);
  bool CanSend(const Lane& lane) const;

  void PushFree(FreeQueue& queue, Span entry);
  void PopFree(FreeQueue& queue);
  bool TrimFree(FreeQueue& queue);
  FreeQueue* NextFree();
  bool TrimReady(ReceiverId receiver, Holder& holder);
  void SendFree(FreeQueue& queue, Handout& handout);
  bool SendSpan(Offset next, Handout& handout);
  Holder& HolderFor(const FetchRequest& request);

  // In ordered_lineup_scan.cc.
  bool CanScan();
  size_t SpansAllowed() const;
  void ScanCached();
  void Admit(KeyedSpan found);
  void Shrink(uint64_t key, Lane& lane);
  Lane& Unpark(uint64_t key, Offset next);

  const FeedState& feed_;
  absl::Duration now_;
  Offset scanned_ = 0;
  bool is_reading_ = false;

  // Null for a lane that is *parked*: it has nothing out, and only `nexts_` knows its first
  // message.
  absl::flat_hash_map<uint64_t, std::unique_ptr<Lane>> lanes_;
  size_t parked_ = 0;
  size_t spans_ = 0;
  absl::btree_map<Offset, uint64_t>
      nexts_;  // The key of each lane's first message without a lease.
  std::vector<uint64_t> dirty_;
  std::deque<uint64_t> to_search_;

  // They take turns, so that keys which keep failing hold up no others.
  FreeQueue fresh_;
  FreeQueue retried_;
  bool retried_first_ = true;
  int64_t free_units_ = 0;

  std::map<ReceiverId, Holder> holders_;
  std::set<ReceiverId> untold_;  // Holders that may have something ready, and not know.
  std::multimap<uint64_t, ReceiverId> closed_;  // By client id.
  std::vector<uint64_t> inherited_;             // By the receiver of the fetch in hand.
  bool own_first_ = true;
  ReceiverId last_receiver_ = ReceiverId::kNobody;
  bool is_shared_ = false;
};

}  // namespace tidings
