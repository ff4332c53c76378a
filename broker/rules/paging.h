#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

// One page of a list in name order.
struct Page {
  std::string after;  // The page holds names above this one. Empty for the first page.
  int size = 0;       // From 1 to 1,000.
};

// `scope` identifies the list, such as projects/shop/topics/. A token fits only its own list.
absl::StatusOr<Page> ParsePage(absl::string_view scope, int page_size, absl::string_view token);

// The token for the page that follows `last_name`.
std::string PageToken(absl::string_view scope, absl::string_view last_name);

}  // namespace tidings
