#pragma once

#include <string>

namespace tidings::kube {

// Names this process to the cluster: its pod's name, and a suffix that differs after a restart.
const std::string& InstanceName();

}  // namespace tidings::kube
