#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "broker/rest/http_message.h"

namespace tidings {

inline constexpr absl::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";

// The status line and the headers that go before the response's JSON.
std::string ResponseHead(const HttpResponse& response, bool keep_alive);

}  // namespace tidings
