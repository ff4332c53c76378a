#pragma once

#include <memory>
#include <string>

#include "e2e/bench/pubsub_driver.h"

namespace tidings::bench {

// Pipes messages, as lines of base64, into `tidings publish` and out of `tidings pull --follow`.
// `program` is the CLI. A message counts as acked once it has been printed.
absl::StatusOr<std::unique_ptr<Driver>> StartCliDriver(const std::string& program,
                                                       const Endpoints& endpoints, Ledger& ledger);

}  // namespace tidings::bench
