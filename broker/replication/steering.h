#pragma once

#include "broker/cluster/cluster_view.h"
#include "broker/replication/raft_group.h"

namespace tidings {

// Takes a group that this broker leads one step towards the roster's plan: a change of members, or
// a handover. It also hands over if this broker is stopping, or its disk has stalled.
void Steer(RaftGroup& group, const ClusterView& view);

}  // namespace tidings
