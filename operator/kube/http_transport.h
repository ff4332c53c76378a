#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "operator/kube/cluster_config.h"

namespace tidings::kube {

// What a client shows the server. Any part may be empty.
struct Identity {
  std::string token;
  std::string certificate;  // PEM
  std::string key;          // PEM

  bool operator==(const Identity&) const = default;
};

using Query = std::map<std::string, std::string>;

// The transport escapes `path` and `query`.
struct HttpRequest {
  std::string method = "GET";
  std::string path;
  Query query = {};
  std::string content_type = {};
  std::string body = {};
  absl::Duration timeout = absl::Seconds(30);  // For the whole call.

  // If set, gets the body of a 200 response piece by piece, until it returns false.
  std::function<bool(absl::string_view)> on_data = {};
};

struct HttpResponse {
  int status = 0;
  std::string retry_after;
  std::string body;
};

// HTTP to one API server. Thread-safe.
class HttpTransport {
 public:
  virtual ~HttpTransport() = default;

  // Blocks until the response has ended. Any HTTP status is a success here.
  virtual absl::StatusOr<HttpResponse> Send(const HttpRequest& request, const Identity& identity,
                                            const std::stop_token& stop) = 0;
};

absl::StatusOr<std::unique_ptr<HttpTransport>> NewHttpTransport(const ClusterConfig& config);

}  // namespace tidings::kube
