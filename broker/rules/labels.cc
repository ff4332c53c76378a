#include "broker/rules/labels.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_cat.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"

namespace tidings {
namespace {

constexpr size_t kMaxLabels = 64;
constexpr std::ptrdiff_t kMaxCharacters = 63;

bool StartsCharacter(char utf8_byte) { return (utf8_byte & 0xC0) != 0x80; }

bool Fits(const std::string& text, const RE2& pattern) {
  return std::count_if(text.begin(), text.end(), StartsCharacter) <= kMaxCharacters &&
         RE2::FullMatch(text, pattern);
}

}  // namespace

absl::Status CheckLabels(const google::protobuf::Map<std::string, std::string>& labels) {
  // \p{Lo} is the letters of scripts that have no case.
  static const RE2& kKey = *new RE2(R"([\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*)");
  static const RE2& kValue = *new RE2(R"([\p{Ll}\p{Lo}\p{N}_-]*)");

  if (labels.size() > kMaxLabels) {
    return BadField("the number of labels", labels.size(), "it must be at most 64");
  }
  for (const auto& [key, value] : labels) {
    if (!Fits(key, kKey)) {
      return BadField("a key in labels", Quote(key),
                      "it must be 1 to 63 lowercase letters, digits, _ or -, first a letter");
    }
    if (!Fits(value, kValue)) {
      return BadField(absl::StrCat("labels[", Quote(key), "]"), Quote(value),
                      "it must be at most 63 lowercase letters, digits, _ or -");
    }
  }
  return absl::OkStatus();
}

}  // namespace tidings
