#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "broker/api/api.h"
#include "common/host_port.h"

namespace tidings {

// Carries the API over gRPC, with health checks and reflection.
class GrpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const HostPort& address, const Api& api);
  virtual ~GrpcServer() = default;

  virtual uint16_t port() const = 0;

  // Health checks say NOT_SERVING from now on, but calls are still served.
  virtual void ReportUnhealthy() = 0;

  // Refuses new calls with UNAVAILABLE, and waits up to `grace` for those in hand.
  virtual void Drain(absl::Duration grace) = 0;
};

}  // namespace tidings
