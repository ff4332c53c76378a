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

  void Ack(Offset offset, uint32_t size) { acked_.Add(offset, size); }
  void DeadLettered(Offset offset, uint32_t size) { dead_lettered_.Add(offset, size); }
  void LeftOut(Offset offset, uint32_t size) { left_out_.Add(offset, size); }

  void Grant(const Leased::Run& run, uint64_t generation, Bound bound);
  void Extend(Offset offset, uint64_t generation, Bound bound);
  void End(Offset offset, uint64_t generation, uint32_t failures);

  // The entries since the last call.
  std::vector<Payload> Take(FeedKey feed, uint32_t epoch);

 private:
  struct Messages {
    stored::Ack list;
    AckBuilder builder;

    void Add(Offset offset, uint32_t size) { builder.Add(list, offset, size); }
    bool empty() const { return list.sizes().empty(); }
  };

  stored::LeaseChanges leases_;
  Messages acked_;
  Messages dead_lettered_;
  Messages left_out_;
};

}  // namespace tidings
