// The only file that knows cpprestsdk.

#define _TURN_OFF_PLATFORM_STRING  // Its macro U(x) breaks other headers.
#include <cpprest/http_client.h>
#include <pplx/threadpool.h>

#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/kube/http_transport.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

namespace ssl = boost::asio::ssl;
using web::http::client::http_client;

// The pool only moves bytes; every wait happens on a caller's thread.
constexpr size_t kPoolThreads = 2;

// The library's own timeout limits silence, which is normal for a watch. Ours limits the call.
constexpr std::chrono::hours kLongerThanAnyCall{1};

absl::Status ConfigureTls(const Material& authority, const Identity& identity,
                          ssl::context& context) {
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  boost::system::error_code error;
  const auto unusable = [&](absl::string_view what) {
    return absl::InvalidArgumentError(absl::StrCat(what, " is not usable PEM: ", error.message()));
  };
  if (!authority.empty()) {
    // Drops the system's roots first, so that a failure leaves nothing trusted.
    SSL_CTX_set_cert_store(context.native_handle(), X509_STORE_new());
    ASSIGN_OR_RETURN(const std::string pem, authority.Read());
    context.add_certificate_authority(boost::asio::buffer(pem), error);
    if (error) return unusable("the cluster's certificate authority");
  }
  if (!identity.key.empty()) {
    context.use_certificate_chain(boost::asio::buffer(identity.certificate), error);
    if (error) return unusable("the client certificate");
    context.use_private_key(boost::asio::buffer(identity.key), ssl::context::pem, error);
    if (error) return unusable("the client key");
  }
  return absl::OkStatus();
}

// Passes on bytes as they arrive. A read of a fixed size would wait until it was full.
void StreamBody(const web::http::http_response& response,
                const std::function<bool(absl::string_view)>& on_data) {
  auto body = response.body().streambuf();
  std::string piece;
  while (body.getc().get() != decltype(body)::traits::eof()) {
    piece.resize(body.in_avail());
    piece.resize(body.getn(reinterpret_cast<uint8_t*>(piece.data()), piece.size()).get());
    if (!on_data(piece)) return;
  }
}

// A failed task whose exception nobody reads ends the process.
void AwaitEnd(const web::http::http_response& response) {
  try {
    response.content_ready().get();
  } catch (const std::exception&) {
    // The caller has the outcome already.
  }
}

// The library does not say why a handshake failed.
std::string Explain(const std::string& error) {
  if (!absl::StrContains(error, "SSL handshake")) return error;
  return error + "; check certificate-authority, and that the certificate names the server";
}

class CpprestTransport final : public HttpTransport {
 public:
  explicit CpprestTransport(const ClusterConfig& config)
      : config_(config), server_(config.server), tls_(server_.scheme() == "https") {
    if (!config.proxy_url.empty()) options_.set_proxy(web::web_proxy(web::uri(config.proxy_url)));
    options_.set_timeout(kLongerThanAnyCall);
    options_.set_max_redirects(0);  // A redirect would carry the token to another host.
    options_.set_validate_certificates(!config.insecure_skip_tls_verify);
  }

  absl::StatusOr<HttpResponse> Send(const HttpRequest& request, const Identity& identity,
                                    const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<http_client> client, ClientFor(identity));
    const pplx::cancellation_token_source call;
    const std::stop_callback on_stop(stop, [call] { call.cancel(); });
    const absl::Time deadline = MonotonicNow() + request.timeout;
    boost::asio::steady_timer timer(crossplat::threadpool::shared_instance().service(),
                                    absl::ToChronoNanoseconds(request.timeout));
    timer.async_wait([call](const boost::system::error_code& aborted) {
      if (!aborted) call.cancel();
    });
    try {
      return Receive(client->request(Build(request, identity), call.get_token()).get(), request,
                     call);
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return absl::CancelledError("stopping");
      return absl::UnavailableError(
          absl::StrCat("no answer from the Kubernetes API at ", config_.server, ": ",
                       MonotonicNow() >= deadline ? "timed out" : Explain(error.what())));
    }
  }

 private:
  // A connection keeps the certificate that it was opened with, so a new identity gets a new pool.
  absl::StatusOr<std::shared_ptr<http_client>> ClientFor(const Identity& identity) {
    const std::lock_guard lock(mutex_);
    if (client_ != nullptr && identity == identity_) return client_;
    ssl::context trial(ssl::context::tls_client);
    RETURN_IF_ERROR(ConfigureTls(config_.certificate_authority, identity, trial));
    options_.set_ssl_context_callback(
        [authority = config_.certificate_authority, identity](ssl::context& context) {
          // It worked above. If the file has gone bad since, the handshake fails.
          ConfigureTls(authority, identity, context).IgnoreError();
        });
    identity_ = identity;
    client_ = std::make_shared<http_client>(server_, options_);
    return client_;
  }

  web::http::http_request Build(const HttpRequest& request, const Identity& identity) const {
    web::uri_builder target;
    target.set_path(request.path, /*do_encoding=*/true);
    for (const auto& [name, value] : request.query) target.append_query(name, value);
    web::http::http_request message(request.method);
    message.set_request_uri(target.to_uri());
    message.headers().add("Accept", "application/json");
    message.headers().add("User-Agent", "tidings-operator");
    // As in kubectl, a token is never sent in plain text.
    if (tls_ && !identity.token.empty()) {
      message.headers().add("Authorization", "Bearer " + identity.token);
    }
    // The certificate's name is checked against this header.
    if (!config_.tls_server_name.empty()) message.headers().add("Host", config_.tls_server_name);
    if (!request.body.empty()) message.set_body(request.body, request.content_type);
    return message;
  }

  static HttpResponse Receive(const web::http::http_response& message, const HttpRequest& request,
                              const pplx::cancellation_token_source& call) {
    HttpResponse response;
    response.status = message.status_code();
    message.headers().match("Retry-After", response.retry_after);
    const bool streamed = request.on_data && response.status == web::http::status_codes::OK;
    bool wanted = true;
    try {
      StreamBody(message, [&](absl::string_view piece) {
        if (streamed) return wanted = request.on_data(piece);
        absl::StrAppend(&response.body, piece);
        return true;
      });
    } catch (const std::exception&) {
      call.cancel();
      AwaitEnd(message);
      throw;
    }
    if (wanted) {
      message.content_ready().get();  // Throws if the body was cut short.
    } else {
      call.cancel();
      AwaitEnd(message);
    }
    return response;
  }

  const ClusterConfig config_;
  const web::uri server_;
  const bool tls_;

  std::mutex mutex_;
  web::http::client::http_client_config options_;
  Identity identity_;
  std::shared_ptr<http_client> client_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpTransport>> NewHttpTransport(const ClusterConfig& config) {
  static std::once_flag pool_started;
  std::call_once(pool_started, crossplat::threadpool::initialize_with_threads, kPoolThreads);
  ssl::context trial(ssl::context::tls_client);
  RETURN_IF_ERROR(ConfigureTls(config.certificate_authority, {}, trial));
  try {
    const http_client checks_the_url(config.server);
    return std::make_unique<CpprestTransport>(config);
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(absl::StrCat("the Kubernetes server ", Quote(config.server),
                                                   " or its proxy is not a URL: ", error.what()));
  }
}

}  // namespace tidings::kube
