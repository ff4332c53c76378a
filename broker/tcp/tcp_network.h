#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "broker/peers/network.h"
#include "broker/tcp/tcp_options.h"
#include "common/host_port.h"

namespace tidings {

// The network of real brokers: a TCP connection for each direction between two of them, all on one
// thread. Packets are dropped while their address cannot be reached.
class TcpNetwork final : public Network {
 public:
  static absl::StatusOr<std::unique_ptr<TcpNetwork>> Listen(const HostPort& address);
  static absl::StatusOr<std::unique_ptr<TcpNetwork>> Listen(const HostPort& address,
                                                            TcpOptions options);

  // Stops the thread. What has not been written by then is dropped.
  ~TcpNetwork() override;

  // Starts the thread. Until then, what is sent waits. `listener` has to outlive this.
  void Start(NetworkListener& listener);

  void Send(const std::string& address, Packet packet) override;

  uint16_t port() const;

 private:
  struct State;
  explicit TcpNetwork(TcpOptions options);

  const std::unique_ptr<State> state_;
};

}  // namespace tidings
