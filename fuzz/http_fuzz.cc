// The input is what a client sends on one connection. How it is cut into reads must not matter.

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/strings/str_split.h"
#include "broker/rest/request_parser.h"
#include "fuzz/fuzz_target.h"

namespace tidings {
namespace {

std::vector<HttpRequest> Parse(absl::string_view input, size_t read_size) {
  std::vector<HttpRequest> requests;
  RequestParser parser;
  for (const absl::string_view piece : absl::StrSplit(input, absl::ByLength(read_size))) {
    parser.Add(piece);
    while (true) {
      if (const absl::Status status = parser.Parse(); !status.ok()) {
        CHECK(absl::IsInvalidArgument(status));
        return requests;
      }
      if (!parser.is_complete()) break;
      CHECK(!parser.awaits_continue());
      requests.push_back(parser.Take());
    }
    CHECK(parser.has_room());
  }
  return requests;
}

auto Parts(const HttpRequest& request) {
  return std::tie(request.method, request.target, request.headers, request.body);
}

}  // namespace

void Fuzz(absl::string_view input) {
  CHECK(std::ranges::equal(Parse(input, input.size() + 1), Parse(input, input.size() % 16 + 1), {},
                           Parts, Parts));
}

}  // namespace tidings
