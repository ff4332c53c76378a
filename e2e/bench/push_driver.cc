#include "e2e/bench/push_driver.h"

#include <simdjson.h>
#include <sys/resource.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <thread>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings::bench {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Error = boost::system::error_code;

constexpr std::string_view kAck = "HTTP/1.1 204 No Content\r\n\r\n";
constexpr size_t kReadBytes = 4096;

// The broker opens thousands of connections.
void RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

class PushDriver final : public Driver {
 public:
  PushDriver(bool unwrapped, Ledger& ledger) : unwrapped_(unwrapped), ledger_(ledger) {
    RaiseFileLimit();
    Accept();
    thread_ = std::thread([this] { context_.run(); });
  }

  ~PushDriver() override {
    context_.stop();
    thread_.join();
  }

  absl::Status Start(const Endpoints& endpoints, size_t batch) {
    const Settings settings{.push_endpoint = absl::StrCat("http://127.0.0.1:", port_),
                            .unwrapped = unwrapped_};
    ASSIGN_OR_RETURN(publisher_, StartPubsubDriver(endpoints, settings, batch, ledger_));
    return absl::OkStatus();
  }

  void Publish(uint64_t first, size_t count) override { publisher_->Publish(first, count); }

 private:
  struct Connection {
    Tcp::socket socket;
    boost::beast::flat_buffer buffer{};
    http::request<http::string_body> request{};
  };

  void Accept() {
    acceptor_.async_accept([this](const Error& error, Tcp::socket socket) {
      if (error) return ledger_.Fail(absl::UnavailableError("the endpoint: " + error.message()));
      const auto connection = std::make_shared<Connection>(Connection{std::move(socket)});
      connection->buffer.reserve(kReadBytes);
      Read(connection);
      Accept();
    });
  }

  void Read(const std::shared_ptr<Connection>& connection) {
    connection->request = {};
    http::async_read(connection->socket, connection->buffer, connection->request,
                     [this, connection](Error error, size_t) {
                       if (error) return;
                       const uint64_t sequence =
                           ledger_.Delivered(DataOf(connection->request.body()));
                       asio::write(connection->socket, asio::buffer(kAck), error);
                       if (error) return;
                       ledger_.Acked({sequence});
                       Read(connection);
                     });
  }

  // Of a bad envelope it gives the whole, which the ledger reports.
  const std::string& DataOf(const std::string& body) {
    std::string_view base64;
    const bool decoded = !unwrapped_ && !json_.parse(body)["message"]["data"].get(base64) &&
                         absl::Base64Unescape({base64.data(), base64.size()}, &data_);
    return decoded ? data_ : body;
  }

  const bool unwrapped_;
  Ledger& ledger_;
  std::unique_ptr<Driver> publisher_;

  asio::io_context context_{1};
  Tcp::acceptor acceptor_{context_, {asio::ip::address_v4::loopback(), 0}};
  const uint16_t port_ = acceptor_.local_endpoint().port();
  simdjson::dom::parser json_;
  std::string data_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> StartPushDriver(const Endpoints& endpoints, bool unwrapped,
                                                        size_t batch, Ledger& ledger) {
  auto driver = std::make_unique<PushDriver>(unwrapped, ledger);
  RETURN_IF_ERROR(driver->Start(endpoints, batch));
  return driver;
}

}  // namespace tidings::bench
