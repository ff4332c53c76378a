#include "broker/tcp/outgoing_connection.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/post.hpp>
#include <span>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/log.h"

namespace tidings {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using namespace std::chrono_literals;

constexpr auto kAttemptInterval = 50ms;
constexpr auto kStepTimeout = 1s;  // For the lookup, and again for connecting.

// TCP's own retries back off for minutes, and would outlast a partition or follow a stale address.
constexpr unsigned kUnacknowledgedMillis = 2000;

bool IsIpAddress(const std::string& host) {
  boost::system::error_code error;
  asio::ip::make_address(host, error);
  return !error;
}

}  // namespace

OutgoingConnection::OutgoingConnection(asio::io_context& context, std::string address,
                                       TcpOptions options, std::function<void()> on_closed)
    : context_(context),
      address_(std::move(address)),
      options_(std::move(options)),
      on_closed_(std::move(on_closed)),
      socket_(context),
      timer_(context) {
  const size_t colon = address_.rfind(':');
  uint32_t port = 0;
  if (colon != std::string::npos && absl::SimpleAtoi(address_.substr(colon + 1), &port) &&
      std::in_range<uint16_t>(port)) {
    const absl::string_view host(address_.data(), colon);
    host_ = std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
    port_ = port;
  }
}

void OutgoingConnection::Send(Packet packet) {
  const size_t body_bytes = BodyBytes(packet);
  if (body_bytes > kMaxPacketBytes || packet.payloads.size() > kMaxPayloads) {
    LogError("a packet is too large to send", {{"address", address_}, {"bytes", body_bytes}});
    return;
  }
  {
    std::lock_guard lock(mutex_);
    const size_t bytes = sizeof packet + body_bytes;
    const size_t held = queued_bytes_ + writing_bytes_;
    if (held > 0 && held + bytes > options_.queue_bytes) return;
    queue_.push_back(std::move(packet));
    queued_bytes_ += bytes;
    if (std::exchange(busy_, true)) return;
  }
  asio::post(context_, [this] { Advance(); });
}

void OutgoingConnection::Enter(State state) {
  state_ = state;
  ++state_changes_;
}

template <typename Handler>
auto OutgoingConnection::InThisState(Handler handler) {
  return [this, changes = state_changes_, handler = std::move(handler)](
             const auto&... results) -> std::invoke_result_t<const Handler&, decltype(results)...> {
    if (changes == state_changes_) handler(results...);
  };
}

void OutgoingConnection::Advance() {
  if (state_ == State::kOpen && writing_.empty()) return WriteQueued();
  if (state_ != State::kClosed) return;
  Enter(State::kPausing);
  timer_.expires_at(next_attempt_);
  timer_.async_wait(InThisState([this](const Error&) { Resolve(); }));
}

void OutgoingConnection::Resolve() {
  next_attempt_ = std::chrono::steady_clock::now() + kAttemptInterval;
  if (host_.empty() || port_ == 0) return FailAttempt("the address is not HOST:PORT");
  if (IsIpAddress(host_)) return Connect(std::vector{host_});

  Enter(State::kResolving);
  timer_.expires_after(kStepTimeout);
  timer_.async_wait(InThisState([this](const Error&) { FailAttempt("the name lookup is slow"); }));
  LookUp();
}

void OutgoingConnection::LookUp() {
  if (lookup_) return;  // An earlier one is still running, and will do.
  lookup_.emplace(options_.resolver, host_, [this](IpAddresses found) {
    asio::post(context_, [this, found = std::move(found)] {
      lookup_.reset();
      if (state_ == State::kResolving) return Connect(found);
      if (state_ == State::kOpen && found.ok() && !absl::c_linear_search(*found, connected_ip_)) {
        Broken(asio::error::host_unreachable);
      }
    });
  });
}

// A cached answer can lead to a pod's old IP after it has gone to another broker, and nothing would
// ever break that connection.
void OutgoingConnection::RecheckName() {
  timer_.expires_after(absl::ToChronoNanoseconds(options_.name_recheck_interval));
  timer_.async_wait(InThisState([this](const Error&) {
    LookUp();
    RecheckName();
  }));
}

void OutgoingConnection::Connect(const IpAddresses& found) {
  if (!found.ok()) return FailAttempt(found.status().message());
  std::vector<Tcp::endpoint> endpoints;
  for (size_t i = 0; i < found->size(); ++i) {
    // Each gets its turn to be first, since a silent one uses up the whole attempt.
    Error error;
    const auto ip = asio::ip::make_address((*found)[(i + failed_attempts_) % found->size()], error);
    if (!error) endpoints.emplace_back(ip, port_);
  }
  Enter(State::kConnecting);
  timer_.expires_after(kStepTimeout);
  timer_.async_wait(InThisState([this](const Error&) { FailAttempt("no answer"); }));
  asio::async_connect(socket_, endpoints,
                      InThisState([this](const Error& error, const Tcp::endpoint& remote) {
                        if (error) return FailAttempt(error.message());
                        // A local port with no listener can be given to this very socket.
                        Error ignored;
                        if (socket_.local_endpoint(ignored) == remote) {
                          return FailAttempt("nothing listens there");
                        }
                        connected_ip_ = remote.address().to_string();
                        Established();
                      }));
}

void OutgoingConnection::Established() {
  Enter(State::kOpen);
  timer_.cancel();
  if (!IsIpAddress(host_)) RecheckName();
  if (std::exchange(failed_attempts_, 0) > 0) LogInfo("reached a peer", {{"address", address_}});
  Error ignored;
  socket_.set_option(Tcp::no_delay(true), ignored);
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &kUnacknowledgedMillis,
             sizeof kUnacknowledgedMillis);
  // The other end never writes, so this finishes only when the connection does.
  socket_.async_read_some(asio::buffer(&unexpected_byte_, 1),
                          InThisState([this](const Error& error, size_t) { Broken(error); }));
  greeted_ = false;
  WriteQueued();
}

void OutgoingConnection::FailAttempt(absl::string_view cause) {
  if (failed_attempts_++ == 0) {
    LogInfo("cannot reach a peer, and will keep trying", {{"address", address_}, {"error", cause}});
  }
  Close();
  std::vector<Packet> dropped;
  std::lock_guard lock(mutex_);
  dropped.swap(queue_);
  queued_bytes_ = 0;
  busy_ = false;
}

void OutgoingConnection::WriteQueued() {
  writing_.clear();
  {
    std::lock_guard lock(mutex_);
    writing_.swap(queue_);
    writing_bytes_ = std::exchange(queued_bytes_, 0);
    busy_ = !writing_.empty();
  }
  if (writing_.empty()) return;
  buffers_.clear();
  buffers_written_ = 0;
  for (const absl::string_view part : encoder_.Encode(writing_, !std::exchange(greeted_, true))) {
    buffers_.emplace_back(part.data(), part.size());
  }
  WriteRest();
}

// asio::async_write would stop at 16 buffers or 64 KiB for each system call.
void OutgoingConnection::WriteRest() {
  socket_.async_write_some(
      std::span(buffers_).subspan(buffers_written_),
      InThisState([this](const Error& error, size_t count) {
        if (error) return Broken(error);
        while (buffers_written_ < buffers_.size() && count >= buffers_[buffers_written_].size()) {
          count -= buffers_[buffers_written_++].size();
        }
        if (buffers_written_ == buffers_.size()) return WriteQueued();
        buffers_[buffers_written_] += count;
        WriteRest();
      }));
}

void OutgoingConnection::Broken(const Error& error) {
  Close();
  writing_.clear();
  bool more = false;
  {
    std::lock_guard lock(mutex_);
    writing_bytes_ = 0;
    more = busy_ = !queue_.empty();
  }
  if (more) Advance();
  if (error == asio::error::eof || error == asio::error::connection_reset ||
      error == asio::error::broken_pipe) {
    on_closed_();
  }
}

void OutgoingConnection::Close() {
  Enter(State::kClosed);
  timer_.cancel();
  Error ignored;
  socket_.set_option(Tcp::socket::linger(true, 0), ignored);  // Leaves nothing in the kernel.
  socket_.close(ignored);
}

}  // namespace tidings
