#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "broker/api/api.h"
#include "broker/grpc/grpc_server.h"
#include "broker/grpc/open_calls.h"
#include "broker/port/listener.h"
#include "broker/port/rest_server.h"
#include "common/host_port.h"

namespace tidings {

// Serves the API as gRPC and as REST on one port, since clients know one PUBSUB_EMULATOR_HOST.
class ClientPort {
 public:
  // `api` must outlive the result, and the result must outlive every call.
  static absl::StatusOr<std::unique_ptr<ClientPort>> Start(const HostPort& address, const Api& api);

  uint16_t port() const { return listener_->port(); }

  // gRPC's health checks say NOT_SERVING from now on, but calls are still served.
  void ReportUnhealthy() { grpc_->ReportUnhealthy(); }

  // Refuses new calls with UNAVAILABLE, and waits up to `grace` for those in hand.
  void Drain(absl::Duration grace) { calls_.CloseAndWait(grace); }

 private:
  OpenCalls calls_;
  std::unique_ptr<GrpcServer> grpc_;
  std::unique_ptr<RestServer> rest_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace tidings
