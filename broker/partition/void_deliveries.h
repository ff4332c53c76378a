#pragma once

#include <cstdint>
#include <utility>

#include "absl/container/btree_set.h"
#include "broker/partition/partition.pb.h"
#include "broker/storage/ids.h"

namespace tidings {

// The latest exactly-once deliveries that ended without an ack. Once a message is acked, only this
// tells a stale ack id from a repeat of the one that worked.
class VoidDeliveries {
 public:
  void Add(Offset offset, uint64_t generation) {
    deliveries_.emplace(generation, offset);
    if (deliveries_.size() <= kMost) return;
    forgotten_through_ = std::max(forgotten_through_, deliveries_.begin()->first);
    deliveries_.erase(deliveries_.begin());
  }

  // True also for a delivery that is too old to tell.
  bool MayHave(Offset offset, uint64_t generation) const {
    return generation <= forgotten_through_ || deliveries_.contains({generation, offset});
  }

  stored::VoidDeliveries ToRow() const {
    stored::VoidDeliveries row;
    row.set_forgotten_through(forgotten_through_);
    for (const auto& [generation, offset] : deliveries_) {
      row.add_generations(generation);
      row.add_offsets(offset);
    }
    return row;
  }

  static VoidDeliveries FromRow(const stored::VoidDeliveries& row) {
    VoidDeliveries all;
    all.forgotten_through_ = row.forgotten_through();
    for (int i = 0; i < row.offsets_size(); ++i) all.Add(row.offsets(i), row.generations(i));
    return all;
  }

  bool empty() const { return deliveries_.empty(); }

 private:
  static constexpr size_t kMost = 4096;

  absl::btree_set<std::pair<uint64_t, Offset>> deliveries_;
  uint64_t forgotten_through_ = 0;
};

}  // namespace tidings
