#pragma once

#include <string>

#include "absl/status/status.h"
#include "operator/kube/client.h"

namespace tidings {

// Writes the node's label topology.kubernetes.io/zone to `file`, which is left empty if the node
// has none. A file that already names a zone is kept.
absl::Status WriteNodeZone(kube::Client& client, const std::string& node, const std::string& file);

}  // namespace tidings
