#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "broker/tcp/name_lookup.h"
#include "broker/tcp/packet_codec.h"
#include "broker/tcp/tcp_options.h"

namespace tidings {

// Carries packets to one address, and connects whenever there is one to send. Send is thread-safe;
// all else happens on the thread of `context`, which must have stopped before this is destroyed.
class OutgoingConnection {
 public:
  // `on_closed` is called when the other end closes an established connection.
  OutgoingConnection(boost::asio::io_context& context, std::string address, TcpOptions options,
                     std::function<void()> on_closed);

  void Send(Packet packet);

 private:
  using Error = boost::system::error_code;
  enum class State { kClosed, kPausing, kResolving, kConnecting, kOpen };

  void Advance();
  void Resolve();
  void LookUp();
  void RecheckName();
  void Connect(const IpAddresses& found);
  void Established();
  void FailAttempt(absl::string_view cause);
  void WriteQueued();
  void WriteRest();
  void Broken(const Error& error);
  void Close();

  // Handlers that were made in an earlier state do nothing.
  void Enter(State state);
  template <typename Handler>
  auto InThisState(Handler handler);

  boost::asio::io_context& context_;
  const std::string address_;
  const TcpOptions options_;
  const std::function<void()> on_closed_;
  std::string host_;
  uint16_t port_ = 0;

  // Owned by the thread.
  State state_ = State::kClosed;
  uint64_t state_changes_ = 0;
  boost::asio::ip::tcp::socket socket_;
  boost::asio::steady_timer timer_;
  std::chrono::steady_clock::time_point next_attempt_;
  size_t failed_attempts_ = 0;  // In a row.
  std::optional<NameLookup> lookup_;
  std::string connected_ip_;
  bool greeted_ = false;
  char unexpected_byte_ = 0;
  PacketEncoder encoder_;
  std::vector<Packet> writing_;
  std::vector<boost::asio::const_buffer> buffers_;
  size_t buffers_written_ = 0;

  std::mutex mutex_;  // Guards all below.
  std::vector<Packet> queue_;
  size_t queued_bytes_ = 0;
  size_t writing_bytes_ = 0;
  bool busy_ = false;  // Whether the thread will come to the queue without being told.
};

}  // namespace tidings
