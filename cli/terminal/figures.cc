#include "cli/terminal/figures.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "operator/manifest/duration.h"

namespace tidings::cli {

std::string FormatCount(int64_t count) {
  std::string digits = absl::StrCat(count);
  for (int at = static_cast<int>(digits.size()) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string Counted(int64_t count, absl::string_view noun) {
  return absl::StrCat(FormatCount(count), " ", noun, count == 1 ? "" : "s");
}

std::string FormatRate(double per_second) {
  if (per_second > 0 && per_second < 10) return absl::StrFormat("%.1f", per_second);
  return FormatCount(std::llround(per_second));
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1000) return absl::StrCat(bytes, "B");
  const char* prefix = "kMGTPE";
  double size = bytes / 1000.0;
  for (; size >= 999.95; size /= 1000) ++prefix;
  return absl::StrFormat("%.1f%cB", size, *prefix);
}

std::string FormatAge(absl::Duration age) {
  const absl::Duration precision = age >= absl::Hours(24)  ? absl::Hours(1)
                                   : age >= absl::Hours(1) ? absl::Minutes(1)
                                                           : absl::Seconds(1);
  return FormatManifestDuration(absl::Floor(std::max(age, absl::ZeroDuration()), precision));
}

}  // namespace tidings::cli
