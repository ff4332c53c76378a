#pragma once

#include <curl/curl.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "broker/curl/address_guard.h"
#include "broker/curl/trusted_roots.h"
#include "broker/push/http_client.h"

namespace tidings {

// One request, as a libcurl easy handle. Not thread-safe.
class Transfer {
 public:
  using Clock = std::chrono::steady_clock;

  Transfer(HttpRequest request, HttpClient::Callbacks callbacks);

  // False if the URL is not one of HTTP or HTTPS.
  bool ParseUrl();
  // Empty if the URL has an address in its place.
  const std::string& host_name() const { return host_name_; }
  // HOST:PORT
  const std::string& authority() const { return authority_; }
  // For the lookup, the connection and the TLS handshake.
  Clock::time_point connect_deadline() const;

  // Makes the easy handle. `addresses` are those of the host name.
  void Prepare(const std::vector<std::string>& addresses, const AddressGuard& guard,
               X509_STORE& roots);
  CURL* easy() const { return easy_.get(); }

  // One of these ends it.
  void Finish(CURLcode result);
  void Fail(HttpOutcome::Kind kind, std::string error);

 private:
  template <auto Free>
  struct Deleter {
    void operator()(auto* handle) const { Free(handle); }
  };
  using List = std::unique_ptr<curl_slist, Deleter<curl_slist_free_all>>;

  static void Append(List& list, const std::string& line);
  void ListHeaders();

  static curl_socket_t OpenSocket(void* self, curlsocktype purpose, curl_sockaddr* address);
  static int OnConnected(void* self, char*, char*, int, int);
  static size_t OnHeader(char* data, size_t, size_t size, void* self);
  static size_t OnBody(char*, size_t, size_t size, void* self);

  const HttpRequest request_;
  HttpClient::Callbacks callbacks_;
  const Clock::time_point started_ = Clock::now();

  std::unique_ptr<CURLU, Deleter<curl_url_cleanup>> url_;
  std::string host_name_;
  std::string authority_;
  uint16_t port_ = 0;
  List headers_;
  List addresses_;
  const AddressGuard* guard_ = nullptr;

  absl::Status refusal_;
  bool has_opened_socket_ = false;
  bool has_connected_ = false;
  bool expects_status_line_ = true;
  bool is_not_http_ = false;
  size_t response_bytes_ = 0;
  int final_status_ = 0;
  char error_[CURL_ERROR_SIZE] = "";

  std::unique_ptr<CURL, Deleter<curl_easy_cleanup>> easy_;  // Last, as it points to the others.
};

}  // namespace tidings
