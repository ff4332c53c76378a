#pragma once

#include <vector>

#include "absl/time/time.h"
#include "broker/feed/delivery.h"
#include "broker/partition/entry.h"

namespace tidings {

// Gathers what a feed has to put into the log, as few entries.
class Journal {
 public:
  // How long the next leader has to respect a lease.
  struct Bound {
    absl::Time until;
    absl::Duration length;
  };

  void Ack(Offset offset, uint32_t size) { ack_builder_.Add(acks_, offset, size); }
  void DeadLettered(Offset offset, uint32_t size) { dead_builder_.Add(dead_, offset, size); }

  void Grant(const Leased::Run& run, uint64_t generation, Bound bound);
  void Extend(Offset offset, uint64_t generation, Bound bound);
  void End(Offset offset, uint64_t generation, uint32_t failures);

  // The entries since the last call.
  std::vector<Payload> Take(FeedKey feed, uint32_t epoch);

 private:
  stored::LeaseChanges leases_;
  stored::Ack acks_;
  AckBuilder ack_builder_;
  stored::Ack dead_;
  AckBuilder dead_builder_;
};

}  // namespace tidings
