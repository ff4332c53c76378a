#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

using Query = std::vector<std::pair<std::string, std::string>>;

// A request's target, such as /v1/projects/p/topics/t:publish?alt=json, in decoded parts.
struct Url {
  std::string path;
  std::string verb;  // With its colon, or empty.
  Query query;
};

absl::StatusOr<Url> ParseUrl(absl::string_view target);

// Adds the parameters in `text`, such as a=1&b=2.
absl::Status ParseQuery(absl::string_view text, Query& query);

}  // namespace tidings
