#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "operator/kube/cluster_config.h"

namespace tidings::kube {

// The current context of these kubeconfig files. The first file to set a name wins. A setting that
// is not supported is an error.
absl::StatusOr<ClusterConfig> LoadKubeconfig(const std::vector<std::string>& paths);

// Takes the first there is of: `flag`, $KUBECONFIG, the pod's service account, ~/.kube/config.
absl::StatusOr<ClusterConfig> FindClusterConfig(const std::string& flag);

}  // namespace tidings::kube
