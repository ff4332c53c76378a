#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "e2e/bench/driver.h"
#include "e2e/bench/ledger.h"
#include "e2e/bench/settings.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace tidings::bench {

// A connection of its own, as a separate program would have.
std::shared_ptr<grpc::Channel> Connect(const std::string& address);

// The HOST:PORT that each side connects to.
struct Endpoints {
  std::string publisher;
  std::string subscriber;
};

// With its topic.
absl::Status CreatePlainSubscription(const Endpoints& endpoints);

// Creates a topic and a subscription on a Pub/Sub server, and drives them with
// Publish, one StreamingPull and unary Acknowledge. Each request has `batch` messages. `ledger`
// must outlive the driver.
absl::StatusOr<std::unique_ptr<Driver>> StartPubsubDriver(const Endpoints& endpoints,
                                                          const Settings& settings, size_t batch,
                                                          Ledger& ledger);

}  // namespace tidings::bench
