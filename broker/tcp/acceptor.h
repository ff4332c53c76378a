#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <memory>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "broker/peers/network.h"
#include "common/host_port.h"

namespace tidings {

// Takes connections from other brokers, and reads their packets. Not thread-safe: it runs on the
// thread of `context`, which must have stopped before this is destroyed.
class Acceptor {
 public:
  Acceptor(boost::asio::io_context& context, absl::Duration silence_limit);

  absl::Status Bind(const HostPort& address);
  uint16_t port() const { return port_; }

  void Start(NetworkListener& listener);

 private:
  struct Connection;

  void Accept();
  void Read(std::shared_ptr<Connection> connection);
  void CloseIfSilent(std::shared_ptr<Connection> connection);
  void Warn(absl::string_view message, absl::string_view from, absl::string_view error);

  const std::chrono::nanoseconds tick_;
  boost::asio::ip::tcp::acceptor socket_;
  boost::asio::steady_timer retry_timer_;
  uint16_t port_ = 0;
  NetworkListener* listener_ = nullptr;
  std::chrono::steady_clock::time_point next_warning_;
};

}  // namespace tidings
