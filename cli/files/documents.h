#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/files/node.h"

namespace tidings::cli {

inline constexpr size_t kMaxFileBytes = 16 << 20;

struct Documents {
  std::vector<NodePtr> roots;  // Without the empty ones.
  std::vector<std::string> warnings;
};

// Reads YAML 1.1 or a series of JSON objects, in UTF-8 or UTF-16, as kubectl does. Errors and
// warnings start with "FILE:LINE: ".
absl::StatusOr<Documents> ParseDocuments(const std::string& file, std::string bytes);

}  // namespace tidings::cli
