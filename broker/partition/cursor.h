#pragma once

#include <cstdint>
#include <memory>

#include "broker/filter/filter.h"
#include "broker/partition/failure_counts.h"
#include "broker/partition/offset_set.h"
#include "broker/partition/partition.pb.h"
#include "broker/partition/stored_leases.h"
#include "broker/partition/void_deliveries.h"

namespace tidings {

// The catalog's id of a subscription or snapshot.
enum class CursorId : uint64_t {};

// Something that keeps messages: all those of the partition that it has not acked.
struct Cursor {
  stored::CursorState state;
  OffsetSet acked;

  // The rest is for a subscription.
  std::shared_ptr<const Filter> filter{};  // Null if it has none.
  FailureCounts failures{};
  StoredLeases leases{};
  VoidDeliveries void_deliveries{};

  bool is_subscription() const { return state.kind() == stored::CursorState::SUBSCRIPTION; }
  bool is_seeking() const { return state.has_pending_seek() || state.has_unsifted(); }
  const stored::DeliveryPolicy& policy() const { return state.policy(); }
  // Whether it leaves out some of what is published.
  bool is_selective() const { return filter != nullptr || policy().detached(); }

  // Makes `filter` follow the policy.
  void CompileFilter();

  // These take messages out, and return how many it had. `end` is the partition's.
  uint64_t Remove(const stored::Ack& ack, Offset end);
  uint64_t RemoveAllBelow(Offset offset);

  void Apply(const stored::LeaseChanges& changes);

  // Forgets every delivery, and voids their ack ids.
  void StartEpoch();
};

}  // namespace tidings
