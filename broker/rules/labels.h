#pragma once

#include <string>

#include "absl/status/status.h"
#include "google/protobuf/map.h"

namespace tidings {

// Checks the `labels` field of any resource.
absl::Status CheckLabels(const google::protobuf::Map<std::string, std::string>& labels);

}  // namespace tidings
