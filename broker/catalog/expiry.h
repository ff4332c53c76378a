#pragma once

#include "broker/catalog/catalog.h"
#include "broker/catalog/directory.h"
#include "broker/runtime/executor.h"

namespace tidings {

// From now on, deletes expired snapshots and the subscriptions that have been idle for their
// expiration policy's ttl. The arguments outlive the loop's run.
void StartExpiringResources(Executor& loop, const Directory& directory, Catalog& catalog);

}  // namespace tidings
