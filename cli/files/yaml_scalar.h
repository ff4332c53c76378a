#pragma once

#include <string>

#include "cli/files/node.h"

namespace tidings::cli {

// What kubectl takes an unquoted YAML scalar for: `yes` and `off` are booleans, `030` is octal, and
// a date stays text.
Node::Value ResolvePlainScalar(const std::string& text);

}  // namespace tidings::cli
