#include "broker/curl/transfer.h"

#include <openssl/ssl.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/check.h"

namespace tidings {
namespace {

using enum HttpOutcome::Kind;

// Time for two repeated SYNs. A later try gets through sooner than the kernel's next would.
constexpr absl::Duration kConnectTimeout = absl::Seconds(5);

// A Service balances connections, so its new pods get requests only on new ones.
constexpr long kConnectionLifetimeSeconds = 30;

// Only the status matters. The rest is read so that the connection can be used again.
constexpr size_t kMostResponseBytes = 64 << 10;

std::string UrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  std::string copy = text;
  curl_free(text);
  return copy;
}

void AppendAddress(std::string* out, absl::string_view address) {
  if (!absl::StrContains(address, ':')) return absl::StrAppend(out, address);
  absl::StrAppend(out, "[", address.substr(0, address.find('%')), "]");
}

// At least 1, since libcurl takes 0 for no limit.
long MillisecondsUntil(Transfer::Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Transfer::Clock::now());
  return std::max<long>(left.count(), 1);
}

// libcurl 7.88 makes up a 200 for any other line that starts with "http/", in any case.
bool StartsWithVersion(absl::string_view line) {
  return absl::ConsumePrefix(&line, "HTTP/") && !line.empty() && absl::ascii_isdigit(line.front());
}

CURLcode UseRoots(CURL* /*easy*/, void* context, void* roots) {
  const bool set = SSL_CTX_set1_verify_cert_store(static_cast<SSL_CTX*>(context), roots) == 1;
  return set ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

}  // namespace

Transfer::Transfer(HttpRequest request, HttpClient::Callbacks callbacks)
    : request_(std::move(request)), callbacks_(std::move(callbacks)) {}

bool Transfer::ParseUrl() {
  url_.reset(curl_url());
  if (curl_url_set(url_.get(), CURLUPART_URL, request_.url.c_str(), 0) != CURLUE_OK) return false;
  const std::string host = UrlPart(url_.get(), CURLUPART_HOST);
  if (!absl::StartsWith(host, "[") && !IpAddress::Parse(host)) host_name_ = host;
  int port = 0;
  if (!absl::SimpleAtoi(UrlPart(url_.get(), CURLUPART_PORT), &port)) return false;
  port_ = static_cast<uint16_t>(port);
  authority_ = absl::StrCat(host, ":", port);
  const std::string scheme = UrlPart(url_.get(), CURLUPART_SCHEME);
  return scheme == "http" || scheme == "https";
}

Transfer::Clock::time_point Transfer::connect_deadline() const {
  return started_ + absl::ToChronoNanoseconds(std::min(kConnectTimeout, request_.timeout));
}

void Transfer::Append(List& list, const std::string& line) {
  list.reset(curl_slist_append(list.release(), line.c_str()));
  CHECK(list != nullptr);
}

// To libcurl, "Name:" means to leave out its own header, and "Name;" an empty one.
void Transfer::ListHeaders() {
  bool has_type = false;
  for (const auto& [name, value] : request_.headers) {
    has_type |= absl::EqualsIgnoreCase(name, "Content-Type");
    Append(headers_, absl::StrCat(name, value.empty() ? ";" : ": ", value));
  }
  if (!has_type) Append(headers_, "Content-Type:");
  Append(headers_, "Expect:");
}

void Transfer::Prepare(const std::vector<std::string>& addresses, const AddressGuard& guard,
                       X509_STORE& roots) {
  guard_ = &guard;
  ListHeaders();
  if (!host_name_.empty()) {
    // With the plus, libcurl forgets the entry in time.
    Append(addresses_,
           absl::StrCat("+", authority_, ":", absl::StrJoin(addresses, ",", AppendAddress)));
  }
  easy_.reset(curl_easy_init());
  const auto set = [this](CURLoption option, auto value) {
    CHECK(curl_easy_setopt(easy_.get(), option, value) == CURLE_OK);
  };
  constexpr const char* kNone = nullptr;

  set(CURLOPT_CURLU, url_.get());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_FOLLOWLOCATION, 0L);
  set(CURLOPT_PROXY, "");
  set(CURLOPT_RESOLVE, addresses_.get());
  set(CURLOPT_OPENSOCKETFUNCTION, &OpenSocket);
  set(CURLOPT_OPENSOCKETDATA, this);

  set(CURLOPT_SSL_VERIFYPEER, 1L);
  set(CURLOPT_SSL_VERIFYHOST, 2L);
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_CAINFO, kNone);
  set(CURLOPT_CAPATH, kNone);
  set(CURLOPT_SSL_CTX_FUNCTION, &UseRoots);
  set(CURLOPT_SSL_CTX_DATA, &roots);

  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, MillisecondsUntil(connect_deadline()));
  set(CURLOPT_TIMEOUT_MS,
      MillisecondsUntil(started_ + absl::ToChronoNanoseconds(request_.timeout)));
  set(CURLOPT_MAXLIFETIME_CONN, kConnectionLifetimeSeconds);

  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
  set(CURLOPT_POSTFIELDS, request_.body.data());

  set(CURLOPT_PREREQFUNCTION, &OnConnected);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, &OnHeader);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &OnBody);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_ERRORBUFFER, &error_[0]);
}

// The guard sees the very address that is dialled, so no name or spelling gets round it.
curl_socket_t Transfer::OpenSocket(void* self, curlsocktype /*purpose*/, curl_sockaddr* address) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  const std::optional<IpAddress> ip = IpAddress::Of(address->addr);
  if (!ip) return CURL_SOCKET_BAD;
  if (absl::Status allowed = transfer.guard_->Check(*ip, transfer.port_); !allowed.ok()) {
    transfer.refusal_ = std::move(allowed);
    return CURL_SOCKET_BAD;
  }
  transfer.has_opened_socket_ = true;
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

int Transfer::OnConnected(void* self, char*, char*, int, int) {
  static_cast<Transfer*>(self)->has_connected_ = true;
  return CURL_PREREQFUNC_OK;
}

size_t Transfer::OnHeader(char* data, size_t, size_t size, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  const absl::string_view line(data, size);
  if (std::exchange(transfer.expects_status_line_, false) && !StartsWithVersion(line)) {
    transfer.is_not_http_ = true;
    return 0;
  }
  if (line == "\r\n" || line == "\n") {
    long status = 0;
    curl_easy_getinfo(transfer.easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200) transfer.final_status_ = static_cast<int>(status);
    transfer.expects_status_line_ = status < 200;
    if (status == 102 && transfer.callbacks_.on_processing) {
      std::exchange(transfer.callbacks_.on_processing, nullptr)();
    }
  }
  return OnBody(data, 1, size, self);
}

size_t Transfer::OnBody(char*, size_t, size_t size, void* self) {
  size_t& total = static_cast<Transfer*>(self)->response_bytes_;
  total += size;
  return total <= kMostResponseBytes ? size : 0;
}

void Transfer::Finish(CURLcode result) {
  // Whatever became of the response's body.
  if (final_status_ != 0) return callbacks_.on_done({.status = final_status_});

  std::string error = error_[0] != '\0' ? error_ : curl_easy_strerror(result);
  if (result == CURLE_OK) error = "the response ended before its headers did";
  if (response_bytes_ > kMostResponseBytes) error = "the response's headers are over 64 KiB";
  if (is_not_http_) error = "the response does not start with an HTTP status line";
  if (has_connected_) return Fail(result == CURLE_OPERATION_TIMEDOUT ? kTimedOut : kBroken, error);
  if (!refusal_.ok() && !has_opened_socket_)
    return Fail(kForbidden, std::string(refusal_.message()));
  if (result == CURLE_PEER_FAILED_VERIFICATION) {
    return Fail(kUntrusted, absl::StrCat(error, "; a private authority goes in --push-ca-file"));
  }
  // A handshake that breaks off is here too: a load balancer with no backend does that.
  Fail(kUnreachable, error);
}

void Transfer::Fail(HttpOutcome::Kind kind, std::string error) {
  callbacks_.on_done({.kind = kind, .error = std::move(error)});
}

}  // namespace tidings
