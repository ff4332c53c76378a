#include "broker/rest/response_head.h"

#include <boost/beast/http/status.hpp>

namespace tidings {

std::string ResponseHead(const HttpResponse& response, bool keep_alive) {
  namespace http = boost::beast::http;
  return absl::StrCat("HTTP/1.1 ", response.status, " ",
                      std::string(http::obsolete_reason(http::int_to_status(response.status))),
                      "\r\nContent-Type: application/json; charset=UTF-8"
                      "\r\nX-Content-Type-Options: nosniff"
                      "\r\nContent-Length: ",
                      response.json.size(), "\r\nConnection: ", keep_alive ? "keep-alive" : "close",
                      "\r\n\r\n");
}

}  // namespace tidings
