#pragma once

#include <string>

#include "operator/kube/client.h"

namespace tidings::kube {

// Keeps the label pubsub.tidings.dev/leader=`lease` on `pod` and off all others in the namespace,
// so that a Service can select the Lease's holder. That moves the Service off a dead node long
// before Kubernetes would. Blocks until the client is stopped.
void KeepLeaderLabel(Client client, const std::string& name_space, const std::string& lease,
                     const std::string& pod);

}  // namespace tidings::kube
