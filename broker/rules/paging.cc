#include "broker/rules/paging.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"

namespace tidings {
namespace {

constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;

// With its length in front, no scope is the start of another.
std::string TokenStart(absl::string_view scope) { return absl::StrCat(scope.size(), ":", scope); }

}  // namespace

absl::StatusOr<Page> ParsePage(absl::string_view scope, int page_size, absl::string_view token) {
  if (page_size < 0) {
    return BadField("page_size", page_size, "it must be positive, or 0 for the default of 100");
  }
  const int size = page_size == 0 ? kDefaultPageSize : std::min(page_size, kMaxPageSize);
  if (token.empty()) return Page{.after = "", .size = size};

  std::string decoded;
  const bool is_base64 = absl::WebSafeBase64Unescape(token, &decoded);
  absl::string_view last_name = decoded;
  if (!is_base64 || !absl::ConsumePrefix(&last_name, TokenStart(scope))) {
    return BadField("page_token", Quote(token),
                    "it must be a next_page_token from this same list, or empty to start over");
  }
  return Page{.after = std::string(last_name), .size = size};
}

std::string PageToken(absl::string_view scope, absl::string_view last_name) {
  return absl::WebSafeBase64Escape(absl::StrCat(TokenStart(scope), last_name));
}

}  // namespace tidings
