#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/command_line/command.h"
#include "operator/manifest/resource.h"

namespace tidings::cli {

// Which broker and project a command is about, from the common flags and the environment.
struct Target {
  static absl::StatusOr<Target> From(const Arguments& arguments);

  // The full name for one that the user typed.
  absl::StatusOr<std::string> Resolve(Kind kind, const std::string& typed) const;

  std::string endpoint;  // HOST:PORT
  std::string project;
  absl::Duration timeout;
};

}  // namespace tidings::cli
