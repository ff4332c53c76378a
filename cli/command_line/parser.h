#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/command_line/command.h"

namespace tidings::cli {

// A command to run, or else the help or the version to print.
struct Invocation {
  const Command* command = nullptr;
  Arguments arguments = {};
  std::string text = {};
};

// `words` lacks the program's name. Errors are INVALID_ARGUMENT.
absl::StatusOr<Invocation> ParseCommandLine(const std::vector<Command>& commands,
                                            std::vector<std::string> words);

}  // namespace tidings::cli
