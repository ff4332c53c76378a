#pragma once

#include "broker/cluster/cluster_view.h"
#include "broker/peers/links.h"
#include "broker/replication/checkpointer.h"
#include "broker/replication/raft_group.h"

namespace tidings {

// Brings a replica what its leader's log cannot: an image if it is new or far behind, and copies of
// its damaged entries. It also drops a replica that has been moved away, and serves other brokers'
// refills. Not thread-safe: the group's executor owns it.
class Refill {
 public:
  Refill(RaftGroup& group, Links& links, const ClusterView& view, Checkpointer& checkpointer)
      : group_(group), links_(links), view_(view), checkpointer_(checkpointer) {}

  void Tick();

  // Thread-safe.
  void ServeImage(Reply<Parcel> reply);
  // OUT_OF_RANGE if the entry is applied and gone, so that only an image can make up for it.
  absl::StatusOr<Parcel> ServeEntry(const wire::EntryName& name) const;

 private:
  bool IsMovedAway() const;
  void FetchEntry(uint64_t index);
  void FetchImage(NodeId source);
  void Install(wire::Image image);
  void Fail(const absl::Status& status);

  RaftGroup& group_;
  Links& links_;
  const ClusterView& view_;
  Checkpointer& checkpointer_;

  bool busy_ = false;
  absl::Duration paused_until_;
  size_t asked_ = 0;
};

}  // namespace tidings
