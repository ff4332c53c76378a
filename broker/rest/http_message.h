#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace tidings {

// Google's limit. It holds for a body as it is sent, and again once it is decompressed.
inline constexpr size_t kMaxBodyBytes = 10 << 20;

inline absl::Status BodyTooLarge() {
  return absl::InvalidArgumentError(absl::StrCat("the request's body is larger than ",
                                                 kMaxBodyBytes,
                                                 " bytes; send fewer or smaller messages"));
}

struct HttpRequest {
  std::string method;
  std::string target;                          // The path and query, as they were sent.
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string body;
};

struct HttpResponse {
  int status;
  std::string json;
};

}  // namespace tidings
