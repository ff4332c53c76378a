#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace tidings {

// INVALID_ARGUMENT in the form "`field` is `value`; `way_out`". Pass a user's text through Quote.
inline absl::Status BadField(absl::string_view field, const absl::AlphaNum& value,
                             absl::string_view way_out) {
  return absl::InvalidArgumentError(absl::StrCat(field, " is ", value, "; ", way_out));
}

}  // namespace tidings
