#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace tidings {

// A user's value as an error shows it: in double quotes, escaped to printable ASCII, and cut short
// if it is long, because a gRPC status has to fit in about 8 KiB of trailers.
std::string Quote(absl::string_view value);

}  // namespace tidings
