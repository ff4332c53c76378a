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

std::string FormatManifestDuration(absl::Duration duration) {
  absl::Duration fraction;
  int64_t seconds = absl::IDivDuration(duration, absl::Seconds(1), &fraction);
  if (fraction != absl::ZeroDuration()) {
    std::string text =
        absl::StrCat(seconds, ".", absl::Dec(absl::ToInt64Nanoseconds(fraction), absl::kZeroPad9));
    text.erase(text.find_last_not_of('0') + 1);
    return text + "s";
  }
  std::string text;
  for (const auto& [unit, length] : {std::pair("d", 86'400), {"h", 3600}, {"m", 60}, {"s", 1}}) {
    if (seconds >= length) absl::StrAppend(&text, seconds / length, unit);
    seconds %= length;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace tidings
