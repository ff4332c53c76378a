#include "broker/tcp/acceptor.h"

#include "absl/strings/str_cat.h"
#include "broker/tcp/packet_codec.h"
#include "common/log.h"

namespace tidings {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Error = boost::system::error_code;
using namespace std::chrono_literals;

// Silence is counted in ticks, so a pause of this process, however long, counts as one.
constexpr int kSilentTicks = 10;

constexpr auto kAcceptRetry = 100ms;
constexpr auto kWarningInterval = 10s;

}  // namespace

struct Acceptor::Connection {
  explicit Connection(Tcp::socket accepted)
      : socket(std::move(accepted)), timer(socket.get_executor()) {}

  void Close() {
    Error ignored;
    socket.close(ignored);
    timer.cancel();
  }

  Tcp::socket socket;
  asio::steady_timer timer;
  PacketDecoder decoder;
  int silent_ticks = 0;
};

Acceptor::Acceptor(asio::io_context& context, absl::Duration silence_limit)
    : tick_(absl::ToChronoNanoseconds(silence_limit / kSilentTicks)),
      socket_(context),
      retry_timer_(context) {}

absl::Status Acceptor::Bind(const HostPort& address) {
  try {
    const Tcp::endpoint endpoint(asio::ip::make_address(address.host), address.port);
    socket_ = Tcp::acceptor(socket_.get_executor(), endpoint, /*reuse_addr=*/true);
    port_ = socket_.local_endpoint().port();
    return absl::OkStatus();
  } catch (const boost::system::system_error& error) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen for peers on ", address.ToString(), ": ", error.code().message(),
        "; give --peer-listen a free port on an address of this machine"));
  }
}

void Acceptor::Start(NetworkListener& listener) {
  listener_ = &listener;
  Accept();
}

void Acceptor::Accept() {
  socket_.async_accept([this](const Error& error, Tcp::socket accepted) {
    if (error) {
      Warn("cannot accept a peer's connection", "", error.message());
      retry_timer_.expires_after(kAcceptRetry);
      retry_timer_.async_wait([this](const Error&) { Accept(); });
      return;
    }
    const auto connection = std::make_shared<Connection>(std::move(accepted));
    Read(connection);
    CloseIfSilent(connection);
    Accept();
  });
}

void Acceptor::Read(std::shared_ptr<Connection> connection) {
  const auto [piece, after] = connection->decoder.Space();
  const std::array buffers{asio::buffer(piece.data(), piece.size()),
                           asio::buffer(after.data(), after.size())};
  Tcp::socket& socket = connection->socket;
  socket.async_read_some(buffers, [this, connection = std::move(connection)](const Error& error,
                                                                             size_t count) mutable {
    if (error) return connection->Close();
    connection->silent_ticks = 0;
    const absl::Status status = connection->decoder.Consume(
        count, [this](Packet packet) { listener_->OnPacket(std::move(packet)); });
    if (status.ok()) return Read(std::move(connection));
    Error ignored;
    Warn("closed a connection to --peer-listen",
         connection->socket.remote_endpoint(ignored).address().to_string(), status.message());
    connection->Close();
  });
}

void Acceptor::CloseIfSilent(std::shared_ptr<Connection> connection) {
  asio::steady_timer& timer = connection->timer;
  timer.expires_after(tick_);
  timer.async_wait([this, connection = std::move(connection)](const Error&) mutable {
    if (!connection->socket.is_open()) return;
    if (++connection->silent_ticks > kSilentTicks) return connection->Close();
    CloseIfSilent(std::move(connection));
  });
}

void Acceptor::Warn(absl::string_view message, absl::string_view from, absl::string_view error) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_warning_) return;
  next_warning_ = now + kWarningInterval;
  LogWarning(message, {{"from", from}, {"error", error}});
}

}  // namespace tidings
