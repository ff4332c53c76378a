#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "broker/feed/delivery.h"

namespace tidings {

struct Lease {
  // Only a lease that is out has a deadline, and counts against its receiver's flow control.
  enum class State : uint8_t {
    kOut,
    kAcking,         // Its ack is on the way into the log.
    kAckedEarly,     // Its ack waits for that of the key's message before it.
    kExhausted,      // Its last attempt has failed, and it waits likewise.
    kDeadLettering,  // It is on the way to the dead-letter topic.
  };

  absl::Duration deadline;
  uint32_t size;  // 0 if an earlier leader granted it.
  uint64_t generation;
  ReceiverId receiver;
  uint64_t key;       // 0 unless it is ordered.
  uint64_t gap : 48;  // As in DeliveryRef.
  State state = State::kOut;
  bool is_received = false;  // Its subscriber has set its deadline.
};

// The messages of one feed that are out with subscribers, until when, and how much each receiver
// has. Deadlines are uptimes. Not thread-safe: the shard's loop owns it.
class LeaseTable {
 public:
  // Charge follows, once for all the leases of a fetch.
  void Grant(Offset offset, const Lease& lease);
  void Charge(ReceiverId receiver, Amount amount);

  // Null if there is none, or with `generation` if another delivery has it. Valid until Grant.
  Lease* Find(Offset offset);
  Lease* Find(Offset offset, uint64_t generation);
  bool Contains(Offset offset) const { return leases_.contains(offset); }

  void SetDeadline(Lease& lease, absl::Duration deadline);
  // For any state but kOut.
  void SetState(Lease& lease, Lease::State state);
  std::optional<Lease> End(Offset offset);
  void EndAll();

  // These two give the lowest offset first, so that redelivery keeps its order.
  std::vector<Offset> Select(absl::FunctionRef<bool(Offset, const Lease&)> wanted) const;
  // Those due at or before `now`. The caller has to end them, or set their state.
  std::vector<Offset> FindExpired(absl::Duration now);

  // No lease is due before this.
  absl::Duration earliest_deadline() const { return earliest_; }
  size_t size() const { return leases_.size(); }

  // What is left to the receivers whose leases have ended since the last call.
  Outstanding TakeChanges();
  // As of that call, with what has been charged since.
  const Outstanding& outstanding() const { return outstanding_; }

 private:
  void Repay(Lease& lease);

  absl::flat_hash_map<Offset, Lease> leases_;
  absl::Duration earliest_ = absl::InfiniteDuration();
  Credits credits_;
  Outstanding outstanding_;
};

}  // namespace tidings
