#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace tidings {

// The name that `misspelt` was most likely meant to be, or "" if none comes close.
std::string NearestName(absl::string_view misspelt, const std::vector<std::string>& names);

// `did you mean "NAME"?`, or else `the choices are A, B`.
std::string SuggestName(absl::string_view misspelt, const std::vector<std::string>& names);

}  // namespace tidings
