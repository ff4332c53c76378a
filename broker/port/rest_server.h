#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "absl/strings/string_view.h"
#include "broker/api/call.h"
#include "broker/grpc/open_calls.h"

namespace tidings {

struct RestLimits {
  int connections = 4096;
  size_t buffered_bytes = 256 << 20;  // In the requests and responses of all connections.

  // Between requests. Clients commonly give an idle connection up sooner, so that a request seldom
  // crosses the close.
  std::chrono::milliseconds idle = std::chrono::minutes(2);

  // A request or a response may fall this far behind the slowest pace allowed.
  std::chrono::milliseconds lag = std::chrono::seconds(30);
  size_t slowest_bytes_per_second = 16 << 10;
};

// Carries the unary methods of the API over HTTP/1.1, on the connections it is given. JSON is read
// and written on threads of its own.
class RestServer {
 public:
  // `handlers` and `calls` must outlive the result, and the result must outlive every call.
  static std::unique_ptr<RestServer> Start(const Handlers& handlers, OpenCalls& calls,
                                           const RestLimits& limits = {});
  virtual ~RestServer() = default;

  // Takes over a socket, from which `first_bytes` have been read.
  virtual void Serve(int socket, absl::string_view first_bytes) = 0;
};

}  // namespace tidings
