#include "operator/manifest/duration.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

// As much as protobuf's Duration holds.
constexpr absl::Duration kLongest = absl::Hours(24 * 365 * 10'000);

}  // namespace

std::optional<absl::Duration> ParseManifestDuration(absl::string_view text) {
  if (text.empty()) return std::nullopt;
  absl::Duration total;
  for (absl::string_view rest = text; !rest.empty();) {
    const size_t unit = rest.find_first_not_of("0123456789.");
    if (unit == absl::string_view::npos || !absl::ascii_isdigit(rest[0])) return std::nullopt;
    const absl::string_view number = rest.substr(0, unit);
    const bool only_seconds = rest[unit] == 's' && unit + 1 == text.size();
    if (absl::StrContains(number, '.') && !only_seconds) return std::nullopt;

    const bool days = rest[unit] == 'd';
    absl::Duration part;
    if (!absl::ParseDuration(absl::StrCat(number, days ? "h" : rest.substr(unit, 1)), &part)) {
      return std::nullopt;
    }
    total += days ? part * 24 : part;
    rest.remove_prefix(unit + 1);
  }
  if (total > kLongest) return std::nullopt;
  return total;
}

}  // namespace tidings
