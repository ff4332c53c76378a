#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "broker/api/call.h"
#include "broker/rest/http_message.h"
#include "broker/rest/json_writer.h"

// Pub/Sub's REST API in terms of its protobuf methods. Thread-safe, and free of I/O.

namespace tidings {

// How to write the response to a call.
struct ResponseFormat {
  const google::protobuf::Descriptor* type = nullptr;
  EnumStyle enums = EnumStyle::kNames;
};

struct RestCall {
  Handlers::const_iterator method;
  std::string request;  // An encoded message.
  absl::Duration timeout = absl::InfiniteDuration();
  ResponseFormat format;
};

// A method that is not among `handlers` is UNIMPLEMENTED.
absl::StatusOr<RestCall> ToRestCall(const HttpRequest& request, const Handlers& handlers);

// `response` is an encoded message.
HttpResponse ToHttpResponse(const ResponseFormat& format,
                            const absl::StatusOr<std::string>& response);

HttpResponse ErrorResponse(const absl::Status& status);

}  // namespace tidings
