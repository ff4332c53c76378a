#include "broker/port/client_port.h"

#include <unistd.h>

#include "common/status_macros.h"

namespace tidings {

absl::StatusOr<std::unique_ptr<ClientPort>> ClientPort::Start(const HostPort& address,
                                                              const Api& api) {
  auto port = std::make_unique<ClientPort>();
  port->grpc_ = GrpcServer::Start(api, port->calls_);
  ASSIGN_OR_RETURN(
      port->listener_,
      Listener::Start(address, {.http2 = std::bind_front(&GrpcServer::Serve, port->grpc_.get()),
                                .http1 = [](int socket, absl::string_view) { close(socket); }}));
  return port;
}

}  // namespace tidings
