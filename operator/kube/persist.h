#pragma once

#include <functional>

#include "absl/status/status.h"
#include "operator/kube/client.h"

namespace tidings::kube {

// Repeats `step` for up to a minute, while it fails with ABORTED or UNAVAILABLE.
absl::Status Persist(const Client& client, const std::function<absl::Status()>& step);

}  // namespace tidings::kube
