#pragma once

#include <string>

#include "absl/status/status.h"
#include "operator/kube/client.h"

namespace tidings {

// Stops the operator that this Deployment runs, and then takes its finalizer off every manifest, so
// that they can be deleted without it and without touching the broker. Safe to repeat.
absl::Status Uninstall(kube::Client& client, const std::string& name_space,
                       const std::string& deployment);

}  // namespace tidings
