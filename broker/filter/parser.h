#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "broker/filter/program.h"

namespace tidings {

// Reads this grammar, with any white space between its parts:
//
//   filter = [ expr ]
//   expr   = term { "AND" term } | term { "OR" term }
//   term   = [ "NOT" | "-" ] ( "(" expr ")" | test )
//   test   = "attributes" ":" key
//          | "attributes" "." key ( "=" | "!=" | ":" ) string
//          | ( "hasPrefix" | "hasSuffix" ) "(" "attributes" "." key "," string ")"
//   key    = ASCII letters, digits, "_" and "-" | string
//
// Google's own grammar lacks hasSuffix, and ":" between a key and a string.
absl::StatusOr<FilterProgram> ParseFilterProgram(absl::string_view text);

}  // namespace tidings
