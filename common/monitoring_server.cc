#include "common/monitoring_server.h"

#include <prometheus/text_serializer.h>

// Boost 1.74's Asio uses std::exchange without including it.
// clang-format off
#include <utility>
// clang-format on

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <deque>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;
using Tcp = asio::ip::tcp;

constexpr std::chrono::seconds kExchangeTimeout(10);
constexpr std::chrono::milliseconds kAcceptRetryDelay(100);
constexpr uint32_t kMaxHeaderBytes = 16 << 10;
constexpr size_t kMaxConnections = 64;

Response Text(http::status status, std::string body) {
  Response response(status, /*version=*/11, std::move(body));
  response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
  response.keep_alive(false);
  response.prepare_payload();
  return response;
}

Response Answer(const Request& request, const MonitoringServer::Handlers& handlers) {
  if (request.method() != http::verb::get) {
    Response refusal = Text(http::status::method_not_allowed, "only GET is served\n");
    refusal.set(http::field::allow, "GET");
    return refusal;
  }
  const auto path = request.target().substr(0, request.target().find('?'));
  if (path == "/metrics") {
    return Text(http::status::ok, prometheus::TextSerializer().Serialize(handlers.collect()));
  }
  if (path == "/healthz") return Text(http::status::ok, "ok\n");
  if (path == "/readyz") {
    return handlers.ready() ? Text(http::status::ok, "ok\n")
                            : Text(http::status::service_unavailable, "not ready\n");
  }
  return Text(http::status::not_found, "not found; try /metrics, /healthz or /readyz\n");
}

// One request and its response. Its pending operations own it.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  explicit Exchange(Tcp::socket socket)
      : socket_(std::move(socket)), timeout_(socket_.get_executor(), kExchangeTimeout) {
    parser_.header_limit(kMaxHeaderBytes);
  }

  void Start(const MonitoringServer::Handlers& handlers) {
    timeout_.async_wait([self = shared_from_this()](error_code) { self->Close(); });
    http::async_read_header(socket_, buffer_, parser_,
                            [self = shared_from_this(), &handlers](error_code error, size_t) {
                              self->Send(error ? Text(http::status::bad_request, "bad request\n")
                                               : Answer(self->parser_.get(), handlers));
                            });
  }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
    timeout_.cancel();
  }

 private:
  void Send(Response response) {
    response_ = std::move(response);
    http::async_write(socket_, response_,
                      [self = shared_from_this()](error_code, size_t) { self->Close(); });
  }

  Tcp::socket socket_;
  asio::steady_timer timeout_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
  Response response_;
};

class BeastServer final : public MonitoringServer {
 public:
  // Throws if it cannot listen.
  BeastServer(const HostPort& address, Handlers handlers)
      : handlers_(std::move(handlers)),
        acceptor_(loop_, {asio::ip::make_address(address.host), address.port}),
        port_(acceptor_.local_endpoint().port()) {
    Accept();
    thread_ = std::thread([this] { loop_.run(); });
  }

  ~BeastServer() override {
    loop_.stop();
    thread_.join();
  }

  uint16_t port() const override { return port_; }

 private:
  void Accept() {
    acceptor_.async_accept([this](error_code error, Tcp::socket socket) {
      if (error) {
        // Out of file descriptors, most likely. Retrying at once would spin.
        accept_retry_.expires_after(kAcceptRetryDelay);
        accept_retry_.async_wait([this](error_code) { Accept(); });
        return;
      }
      Serve(std::move(socket));
      Accept();
    });
  }

  // At the limit the oldest connection makes way, so that stuck clients cannot shut out a probe.
  void Serve(Tcp::socket socket) {
    std::erase_if(exchanges_, [](const auto& exchange) { return exchange.expired(); });
    if (exchanges_.size() == kMaxConnections) {
      exchanges_.front().lock()->Close();
      exchanges_.pop_front();
    }
    const auto exchange = std::make_shared<Exchange>(std::move(socket));
    exchanges_.push_back(exchange);
    exchange->Start(handlers_);
  }

  const Handlers handlers_;
  asio::io_context loop_;
  Tcp::acceptor acceptor_;
  asio::steady_timer accept_retry_{loop_};
  const uint16_t port_;
  std::deque<std::weak_ptr<Exchange>> exchanges_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MonitoringServer>> MonitoringServer::Start(const HostPort& address,
                                                                          Handlers handlers) {
  try {
    return std::make_unique<BeastServer>(address, std::move(handlers));
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(
        absl::StrCat("cannot serve metrics on ", address.ToString(), ": ", error.code().message()));
  }
}

}  // namespace tidings
