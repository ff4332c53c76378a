#pragma once

#include <string>

#include "absl/status/status.h"
#include "cli/files/node_builder.h"

namespace tidings::cli {

// Feeds `builder` a series of JSON values.
absl::Status ReadJson(const std::string& text, NodeBuilder& builder);

}  // namespace tidings::cli
