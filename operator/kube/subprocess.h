#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tidings::kube {

// Runs a program, with no shell and no input, and returns its standard output if it succeeds.
// `env` is added to our environment. The program is killed at the timeout or the stop.
absl::StatusOr<std::string> CaptureOutput(std::vector<std::string> argv,
                                          const std::map<std::string, std::string>& env,
                                          absl::Duration timeout, const std::stop_token& stop);

}  // namespace tidings::kube
