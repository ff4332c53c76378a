#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "broker/shard/delivery.h"

namespace tidings {

// The messages of one feed that are out with subscribers, and until when. Deadlines are uptimes.
// Whatever ends a lease adds to `credits`. Not thread-safe: the shard's loop owns it.
class LeaseTable {
 public:
  struct Lease {
    absl::Duration deadline;
    uint32_t generation;
    uint32_t size;
    ReceiverId receiver;
  };

  void Grant(Offset offset, const Lease& lease);

  // Whether that delivery of the message is the one that is out.
  bool Holds(Offset offset, uint32_t generation) const;

  // Does nothing unless it Holds.
  void Extend(Offset offset, uint32_t generation, absl::Duration deadline);

  void End(Offset offset, Credits& credits);

  // Ends the leases that `acked` has, or all.
  void EndAcked(const OffsetSet& acked, Credits& credits);
  void EndAll(Credits& credits);

  // Ends those due at or before `now`. Lowest offset first, so that redelivery keeps its order.
  std::vector<Offset> TakeExpired(absl::Duration now, Credits& credits);

  // No lease is due before this.
  absl::Duration earliest_deadline() const { return earliest_; }
  size_t size() const { return leases_.size(); }

 private:
  template <typename Predicate>
  void EndIf(Credits& credits, Predicate ends);

  absl::flat_hash_map<Offset, Lease> leases_;
  absl::Duration earliest_ = absl::InfiniteDuration();
};

}  // namespace tidings
