#include "broker/rest/url.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Halves = std::pair<absl::string_view, absl::string_view>;

constexpr size_t kMaxParameters = 100;

absl::StatusOr<std::string> PercentDecode(absl::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
    } else if (i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
               absl::ascii_isxdigit(text[i + 2])) {
      decoded += absl::HexStringToBytes(text.substr(i + 1, 2));
      i += 2;
    } else {
      return BadField("a part of the URL", Quote(text),
                      "two hex digits must follow each %, so write a percent sign as %25");
    }
  }
  return decoded;
}

absl::StatusOr<std::string> FormDecode(absl::string_view text) {
  return PercentDecode(absl::StrReplaceAll(text, {{"+", " "}}));
}

}  // namespace

absl::Status ParseQuery(absl::string_view text, Query& query) {
  for (const absl::string_view parameter : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    if (query.size() == kMaxParameters) {
      return absl::InvalidArgumentError(
          absl::StrCat("the query has more than ", kMaxParameters, " parameters; send fewer"));
    }
    const Halves halves = absl::StrSplit(parameter, absl::MaxSplits('=', 1));
    auto& [name, value] = query.emplace_back();
    ASSIGN_OR_RETURN(name, FormDecode(halves.first));
    ASSIGN_OR_RETURN(value, FormDecode(halves.second));
  }
  return absl::OkStatus();
}

absl::StatusOr<Url> ParseUrl(absl::string_view target) {
  auto [path, query] = Halves(absl::StrSplit(target, absl::MaxSplits('?', 1)));
  // A client that takes the broker for a proxy sends the whole URL.
  if (absl::ConsumePrefix(&path, "http://")) path = absl::ClippedSubstr(path, path.find('/'));
  // Before decoding, so that %3A starts no verb.
  const size_t colon = path.find(':', path.rfind('/'));
  Url url;
  ASSIGN_OR_RETURN(url.path, PercentDecode(path.substr(0, colon)));
  ASSIGN_OR_RETURN(url.verb, PercentDecode(absl::ClippedSubstr(path, colon)));
  RETURN_IF_ERROR(ParseQuery(query, url.query));
  return url;
}

}  // namespace tidings
