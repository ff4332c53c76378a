#pragma once

#include <string>

#include "absl/status/status.h"
#include "cli/files/node_builder.h"

namespace tidings::cli {

// Feeds `builder` YAML documents. The parser is libyaml, of which kubectl's is a port.
absl::Status ReadYaml(const std::string& text, NodeBuilder& builder);

}  // namespace tidings::cli
