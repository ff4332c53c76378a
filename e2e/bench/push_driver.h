#pragma once

#include <memory>

#include "e2e/bench/pubsub_driver.h"

namespace tidings::bench {

// Publishes as StartPubsubDriver does, to a push subscription whose endpoint it serves itself. A
// message counts as acked once the endpoint has written its answer.
absl::StatusOr<std::unique_ptr<Driver>> StartPushDriver(const Endpoints& endpoints, bool unwrapped,
                                                        size_t batch, Ledger& ledger);

}  // namespace tidings::bench
