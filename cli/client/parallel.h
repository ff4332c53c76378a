#pragma once

#include <functional>
#include <stop_token>

#include "absl/status/status.h"

namespace tidings::cli {

// Runs work(0) to work(count - 1), several at a time, since the broker shares a sync among calls
// that wait together. It starts no more after `stop` or a failure, and returns the first.
absl::Status InParallel(size_t count, const std::stop_token& stop,
                        const std::function<absl::Status(size_t)>& work);

}  // namespace tidings::cli
