#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

enum class Compression { kGzip, kDeflate };

// Decompresses a request, and gives up as soon as it passes `max_bytes`.
absl::StatusOr<std::string> Inflate(absl::string_view compressed, Compression compression,
                                    size_t max_bytes);

}  // namespace tidings
