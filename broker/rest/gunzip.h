#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

// Decompresses a request's body, and gives up as soon as it passes kMaxBodyBytes.
absl::StatusOr<std::string> Gunzip(absl::string_view compressed);

}  // namespace tidings
