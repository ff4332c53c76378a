#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "e2e/bench/driver.h"
#include "e2e/bench/ledger.h"

namespace tidings::bench {

// Creates a topic and a subscription on the Pub/Sub server at `address`, and drives them with
// Publish, one StreamingPull and unary Acknowledge. `ledger` must outlive the driver.
absl::StatusOr<std::unique_ptr<Driver>> StartPubsubDriver(const std::string& address,
                                                          Ledger& ledger);

}  // namespace tidings::bench
