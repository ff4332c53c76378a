#include "cli/files/documents.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "cli/files/encoding.h"
#include "cli/files/json_events.h"
#include "cli/files/node_builder.h"
#include "cli/files/yaml_events.h"
#include "cli/terminal/escape.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

std::string ReplaceInvalidUtf8(absl::string_view bytes) {
  std::string text;
  for (size_t valid; (valid = ValidUtf8Length(bytes)) < bytes.size();) {
    absl::StrAppend(&text, bytes.substr(0, valid), "\uFFFD");
    bytes.remove_prefix(valid + 1);
  }
  absl::StrAppend(&text, bytes);
  return text;
}

// Files that were joined with cat have a mark at the start of each.
std::string WithoutByteOrderMarks(absl::string_view text) {
  return absl::StrReplaceAll(absl::StripPrefix(text, kUtf8Bom),
                             {{absl::StrCat("\n", kUtf8Bom), "\n"}});
}

// YAML reads most JSON, but neither a series of objects nor the escapes of emoji.
absl::StatusOr<Documents> Parse(const std::string& file, const std::string& text) {
  NodeBuilder json(file);
  absl::Status json_error;
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{")) {
    json_error = ReadJson(text, json);
    if (json_error.ok()) return std::move(json).Finish();
  }
  NodeBuilder yaml(file);
  const absl::Status yaml_error = ReadYaml(text, yaml);
  if (yaml_error.ok()) return std::move(yaml).Finish();
  // A map in YAML's flow style seldom quotes its first key.
  const bool meant_as_json = !json_error.ok() && json.has_taken_text();
  return meant_as_json && !absl::StrContains(text, "\n---") ? json_error : yaml_error;
}

}  // namespace

absl::StatusOr<Documents> ParseDocuments(const std::string& file, std::string bytes) {
  if (HasUtf16Bom(bytes)) {
    absl::StatusOr<std::string> text = Utf16ToUtf8(std::move(bytes));
    if (!text.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(file, ": ", text.status().message()));
    }
    bytes = *std::move(text);
  }
  if (absl::StrContains(bytes, '\0')) {
    return absl::InvalidArgumentError(
        absl::StrCat(file, ": it has zero bytes, so it is not YAML or JSON; save it as UTF-8"));
  }
  const size_t valid = ValidUtf8Length(bytes);
  ASSIGN_OR_RETURN(Documents documents,
                   Parse(file, WithoutByteOrderMarks(ReplaceInvalidUtf8(bytes))));
  if (valid < bytes.size()) {
    documents.warnings.push_back(absl::StrCat(
        file, ":", std::count(bytes.begin(), bytes.begin() + valid, '\n') + 1,
        ": bytes that are not UTF-8 are read as U+FFFD, as in kubectl; save the file as UTF-8"));
  }
  return documents;
}

}  // namespace tidings::cli
