#pragma once

#include "broker/api/call.h"
#include "broker/cluster/cluster_view.h"
#include "broker/runtime/executor.h"

namespace tidings {

// While some group has no leader, makes these answer UNAVAILABLE just before a deadline that is
// shorter than their wait for one. The caller then learns the cause, and its client retries.
Handlers AnsweringInTime(Executor& loop, const ClusterView& view, Handlers handlers);

}  // namespace tidings
