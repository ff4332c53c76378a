#include "broker/rest/routes.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/check.h"
#include "common/quote.h"
#include "google/api/annotations.pb.h"
#include "google/pubsub/v1/pubsub.pb.h"
#include "google/pubsub/v1/schema.pb.h"

namespace tidings {
namespace {

using google::api::HttpRule;
using google::protobuf::MethodDescriptor;
using Segments = std::vector<absl::string_view>;

// IAM's methods, and those for message transforms.
constexpr absl::string_view kVerbsNotBuilt[] = {":getIamPolicy", ":setIamPolicy",
                                                ":testIamPermissions", ":testMessageTransforms",
                                                ":validateMessageTransform"};

// A rule such as `get: "/v1/{topic=projects/*/topics/*}/snapshots"`. Each has one variable.
struct Pattern {
  const MethodDescriptor* method;
  std::string http_method;
  bool has_body;
  std::vector<std::string> segments;
  std::string verb;
  std::string name_field;
  int name_begin;  // The segments that make up the name.
  int name_end;
};

Pattern PatternOf(const MethodDescriptor* method, const HttpRule& rule) {
  const auto* field = HttpRule::descriptor()->FindFieldByNumber(rule.pattern_case());
  const std::string text = HttpRule::GetReflection()->GetString(rule, field);
  const std::vector<std::string> parts = absl::StrSplit(text, absl::ByAnyChar("{=}"));
  CHECK(parts.size() == 4 && rule.additional_bindings().empty());
  const std::string &before = parts[0], &name = parts[2], &after = parts[3];
  const size_t colon = after.find(':');
  const auto slashes = [](const std::string& path) { return std::ranges::count(path, '/'); };
  return {.method = method,
          .http_method = absl::AsciiStrToUpper(field->name()),
          .has_body = !rule.body().empty(),
          .segments = absl::StrSplit(before + name + after.substr(0, colon), '/'),
          .verb = std::string(absl::ClippedSubstr(after, colon)),
          .name_field = parts[1],
          .name_begin = static_cast<int>(slashes(before)),
          .name_end = static_cast<int>(slashes(before + name)) + 1};
}

std::vector<Pattern> ReadPatterns() {
  std::vector<Pattern> patterns;
  for (const auto* file : {google::pubsub::v1::Topic::descriptor()->file(),
                           google::pubsub::v1::Schema::descriptor()->file()}) {
    for (int s = 0; s < file->service_count(); ++s) {
      for (int m = 0; m < file->service(s)->method_count(); ++m) {
        const MethodDescriptor* method = file->service(s)->method(m);
        if (!method->options().HasExtension(google::api::http)) continue;
        patterns.push_back(PatternOf(method, method->options().GetExtension(google::api::http)));
      }
    }
  }
  return patterns;
}

bool Fits(absl::string_view segment, absl::string_view wanted) {
  return wanted == "*" ? !segment.empty() : segment == wanted;
}

absl::Status NoRoute(absl::string_view http_method, const Url& url, const Segments& other_methods) {
  if (absl::StartsWith(url.path, "/v1beta")) {
    return absl::UnimplementedError(
        absl::StrCat("Tidings does not support the v1beta APIs; use /v1/ in ", Quote(url.path)));
  }
  if (std::ranges::count(kVerbsNotBuilt, absl::string_view(url.verb)) > 0) {
    return absl::UnimplementedError(
        absl::StrCat("Tidings does not support the method ", Quote(url.verb.substr(1))));
  }
  const std::string shown = Quote(url.path + url.verb);
  if (other_methods.empty()) {
    return absl::NotFoundError(absl::StrCat("Pub/Sub's REST API has no path ", shown,
                                            "; its paths are like /v1/projects/PROJECT/topics"));
  }
  return absl::NotFoundError(absl::StrCat("the path ", shown, " has no method ", Quote(http_method),
                                          "; use ", absl::StrJoin(other_methods, " or ")));
}

}  // namespace

absl::StatusOr<Route> FindRoute(absl::string_view http_method, const Url& url) {
  static const auto* const patterns = new std::vector(ReadPatterns());
  const Segments segments = absl::StrSplit(url.path, '/');
  Segments other_methods;
  for (const Pattern& pattern : *patterns) {
    if (url.verb != pattern.verb || !std::ranges::equal(segments, pattern.segments, Fits)) continue;
    if (http_method == pattern.http_method) {
      return Route{pattern.method, pattern.has_body, pattern.name_field,
                   absl::StrJoin(segments.begin() + pattern.name_begin,
                                 segments.begin() + pattern.name_end, "/")};
    }
    other_methods.push_back(pattern.http_method);
  }
  return NoRoute(http_method, url, other_methods);
}

}  // namespace tidings
