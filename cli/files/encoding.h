#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings::cli {

inline constexpr absl::string_view kUtf8Bom = "\xEF\xBB\xBF";

bool HasUtf16Bom(absl::string_view bytes);

// `bytes` starts with its byte-order mark.
absl::StatusOr<std::string> Utf16ToUtf8(std::string bytes);

}  // namespace tidings::cli
