#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

// Numbers as people read them. None is negative.

namespace tidings::cli {

std::string FormatCount(int64_t count);                      // 1,200
std::string Counted(int64_t count, absl::string_view noun);  // 1 message, 1,200 messages
std::string FormatRate(double per_second);                   // 0.5, 1,200
std::string FormatBytes(int64_t bytes);                      // 12B, 1.5MB
std::string FormatAge(absl::Duration age);                   // 45s, 3m20s, 2d4h

}  // namespace tidings::cli
