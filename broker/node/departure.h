#pragma once

#include "broker/cluster/cluster_view.h"
#include "broker/node/membership.h"

namespace tidings {

// Whether some group would lose its majority if this broker went now. Of brokers that are stopping
// together, the higher node id goes first. If all are, nobody is needed.
bool IsNeededForQuorum(const ClusterView& view);

// Leaves the cluster undisturbed: it announces the stop, which makes its groups hand over, and
// waits up to `quorum_wait` while IsNeededForQuorum. Call it on `loop`, where `done` comes too.
void Depart(Executor& loop, const ClusterView& view, Membership& membership,
            absl::Duration quorum_wait, Task done);

}  // namespace tidings
