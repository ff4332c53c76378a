#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tidings {

// Reads a manifest's duration: whole days, hours, minutes and seconds, as in 7d or 1h30m, or
// seconds with a fraction, as in 3.5s.
std::optional<absl::Duration> ParseManifestDuration(absl::string_view text);

// The shortest text that reads as `duration`, which is not negative.
std::string FormatManifestDuration(absl::Duration duration);

}  // namespace tidings
