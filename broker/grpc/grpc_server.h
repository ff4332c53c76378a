#pragma once

#include <memory>

#include "absl/strings/string_view.h"
#include "broker/api/api.h"
#include "broker/grpc/open_calls.h"

namespace tidings {

// Carries the API over gRPC, with health checks and reflection, on the connections it is given.
class GrpcServer {
 public:
  static std::unique_ptr<GrpcServer> Start(const Api& api, OpenCalls& calls);
  virtual ~GrpcServer() = default;

  // Takes over a non-blocking socket, from which `first_bytes` have been read.
  virtual void Serve(int socket, absl::string_view first_bytes) = 0;

  // Health checks say NOT_SERVING from now on, but calls are still served.
  virtual void ReportUnhealthy() = 0;
};

}  // namespace tidings
