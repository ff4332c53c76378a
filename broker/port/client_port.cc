#include "broker/port/client_port.h"

#include "common/status_macros.h"

namespace tidings {

absl::StatusOr<std::unique_ptr<ClientPort>> ClientPort::Start(const HostPort& address,
                                                              const Api& api) {
  auto port = std::make_unique<ClientPort>();
  port->grpc_ = GrpcServer::Start(api, port->calls_);
  port->rest_ = RestServer::Start(api.unary, port->calls_);
  ASSIGN_OR_RETURN(
      port->listener_,
      Listener::Start(address, {.http2 = std::bind_front(&GrpcServer::Serve, port->grpc_.get()),
                                .http1 = std::bind_front(&RestServer::Serve, port->rest_.get())}));
  return port;
}

}  // namespace tidings
