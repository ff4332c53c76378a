#pragma once

#include <memory>

#include "e2e/bench/pubsub_driver.h"

namespace tidings::bench {

// Creates a topic and a subscription, and drives them with REST's publish, pull and acknowledge.
absl::StatusOr<std::unique_ptr<Driver>> StartRestDriver(const Endpoints& endpoints, Ledger& ledger);

}  // namespace tidings::bench
