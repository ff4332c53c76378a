#include "common/quote.h"

#include <cstddef>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace tidings {

std::string Quote(absl::string_view value) {
  constexpr size_t kShownBytes = 360;  // Enough for the longest id in a usual project.
  const std::string shown = absl::CHexEscape(value.substr(0, kShownBytes));
  if (value.size() <= kShownBytes) return absl::StrCat("\"", shown, "\"");
  return absl::StrCat("\"", shown, "\"... (", value.size(), " bytes)");
}

}  // namespace tidings
