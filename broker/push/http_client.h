#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"

namespace tidings {

struct HttpRequest {
  std::string url;
  // Legal names and values. The client adds Host and the framing, and never a Content-Type.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  absl::Duration timeout;  // For all of it, from the name's lookup to the response's end.
};

struct HttpOutcome {
  enum class Kind {
    kAnswered,
    // The endpoint may have seen the request.
    kTimedOut,
    kBroken,
    // It cannot have.
    kUnreachable,  // Its name has no address, or no connection came about.
    kUntrusted,    // Its certificate was not accepted.
    kForbidden,    // The URL or the address is not allowed.
  };

  Kind kind = Kind::kAnswered;
  int status = 0;       // The final one, if it answered.
  std::string error{};  // If it did not. Of the URL, this holds at most the host and the port.
};

// The core's only way to a push endpoint, so that a simulation can stand in for it. Thread-safe.
class HttpClient {
 public:
  // They come on any thread but never inside Post, and must not block.
  struct Callbacks {
    // At most once, on an interim 102. The request goes on.
    absl::AnyInvocable<void()> on_processing;
    // Once and last, by the timeout, unless the broker stops first. The connection is then free.
    absl::AnyInvocable<void(HttpOutcome)> on_done;
  };

  virtual ~HttpClient() = default;

  virtual void Post(HttpRequest request, Callbacks callbacks) = 0;
};

}  // namespace tidings
