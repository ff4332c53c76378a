#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace tidings::cli {

// How many of the first bytes are valid UTF-8.
size_t ValidUtf8Length(absl::string_view text);

// `text` with nothing left that a terminal would act on: control characters, marks that reverse the
// direction of text, and bytes that are not UTF-8 become \n, \x1b or \u009b. The control
// characters in `kept` stay.
std::string EscapeControls(absl::string_view text, absl::string_view kept = "");

}  // namespace tidings::cli
