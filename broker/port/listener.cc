#include "broker/port/listener.h"

#include <pthread.h>

// Boost 1.74's Asio uses std::exchange without including it.
// clang-format off
#include <utility>
// clang-format on

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/log.h"

namespace tidings {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Error = boost::system::error_code;
using namespace std::chrono_literals;

// No HTTP/1.1 request starts like this, and none is shorter.
constexpr absl::string_view kHttp2Start = "PRI ";

constexpr auto kLongestSilence = 60s;
constexpr size_t kMaxNewcomers = 1024;
constexpr auto kAcceptRetry = 100ms;

// A connection that has yet to show its protocol.
struct Newcomer {
  explicit Newcomer(Tcp::socket accepted)
      : socket(std::move(accepted)), timer(socket.get_executor(), kLongestSilence) {}

  void Close() {
    Error ignored;
    socket.close(ignored);
  }

  Tcp::socket socket;
  asio::steady_timer timer;
  std::array<char, kHttp2Start.size()> first_bytes{};
};

// Throws if it cannot. "Every address" takes in those of IPv6, where the machine has it.
Tcp::acceptor Listen(asio::io_context& loop, const HostPort& address) {
  Tcp::endpoint endpoint(asio::ip::make_address(address.host), address.port);
  Tcp::acceptor acceptor(loop);
  Error no_ipv6;
  if (endpoint.address().is_unspecified() && !acceptor.open(Tcp::v6(), no_ipv6)) {
    acceptor.set_option(asio::ip::v6_only(false));
    endpoint = {Tcp::v6(), address.port};
  } else {
    acceptor.open(endpoint.protocol());
  }
  acceptor.set_option(Tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

class AsioListener final : public Listener {
 public:
  AsioListener(const HostPort& address, Servers servers)
      : servers_(std::move(servers)),
        acceptor_(Listen(loop_, address)),
        port_(acceptor_.local_endpoint().port()) {
    Accept();
    thread_ = std::thread([this] { loop_.run(); });
    pthread_setname_np(thread_.native_handle(), "listener");
  }

  ~AsioListener() override {
    loop_.stop();
    thread_.join();
  }

  uint16_t port() const override { return port_; }

 private:
  void Accept() {
    acceptor_.async_accept([this](const Error& error, Tcp::socket socket) {
      const bool was_failing = std::exchange(failing_, error.failed());
      if (!error) {
        AwaitFirstBytes(std::move(socket));
        return Accept();
      }
      if (!was_failing) LogWarning("cannot accept a client", {{"error", error.message()}});
      // Out of file descriptors, most likely. Retrying at once would spin.
      accept_retry_.expires_after(kAcceptRetry);
      accept_retry_.async_wait([this](const Error&) { Accept(); });
    });
  }

  // At the limit the oldest makes way, so that silent connections cannot shut out others.
  void AwaitFirstBytes(Tcp::socket socket) {
    if (newcomers_.size() >= kMaxNewcomers) newcomers_.front()->Close();
    const auto newcomer = std::make_shared<Newcomer>(std::move(socket));
    const auto place = newcomers_.insert(newcomers_.end(), newcomer);
    newcomer->timer.async_wait([newcomer](const Error&) { newcomer->Close(); });
    asio::async_read(newcomer->socket, asio::buffer(newcomer->first_bytes),
                     [this, place](const Error& error, size_t) {
                       if (!error) HandOver(**place);
                       (*place)->timer.cancel();
                       newcomers_.erase(place);
                     });
  }

  void HandOver(Newcomer& newcomer) {
    Error error;
    newcomer.socket.set_option(Tcp::no_delay(true), error);
    if (!error) newcomer.socket.native_non_blocking(true, error);
    if (error) return;
    const absl::string_view start(newcomer.first_bytes.data(), newcomer.first_bytes.size());
    (start == kHttp2Start ? servers_.http2 : servers_.http1)(newcomer.socket.release(), start);
  }

  const Servers servers_;
  asio::io_context loop_;
  Tcp::acceptor acceptor_;
  const uint16_t port_;
  asio::steady_timer accept_retry_{loop_};
  bool failing_ = false;
  std::list<std::shared_ptr<Newcomer>> newcomers_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const HostPort& address,
                                                          Servers servers) {
  try {
    return std::make_unique<AsioListener>(address, std::move(servers));
  } catch (const boost::system::system_error& error) {
    const bool in_use = error.code() == asio::error::address_in_use;
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", address.ToString(), ": ",
        in_use ? "the port is in use" : error.code().message(), "; choose another --listen"));
  }
}

}  // namespace tidings
