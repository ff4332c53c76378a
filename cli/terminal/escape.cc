#include "cli/terminal/escape.h"

#include <google/protobuf/stubs/common.h>

#include <algorithm>
#include <bit>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tidings::cli {
namespace {

// `character` is one valid UTF-8 sequence of several bytes.
uint32_t CodePoint(absl::string_view character) {
  uint32_t point = character[0] & (0x7F >> character.size());
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3F);
  return point;
}

bool IsControl(uint32_t point) {
  return point <= 0x9F || (point >= 0x202A && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

}  // namespace

size_t ValidUtf8Length(absl::string_view text) {
  return google::protobuf::internal::UTF8SpnStructurallyValid({text.data(), text.size()});
}

std::string EscapeControls(absl::string_view text, absl::string_view kept) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const size_t length = std::max(1, std::countl_one(lead));
    absl::string_view character = text.substr(0, length);
    if ((lead >= ' ' && lead <= '~') || absl::StrContains(kept, text[0])) {
      shown += text[0];
    } else if (length == 1 || ValidUtf8Length(character) != length) {
      character = text.substr(0, 1);
      shown += absl::CHexEscape(character);
    } else if (IsControl(CodePoint(character))) {
      absl::StrAppend(&shown, "\\u", absl::Hex(CodePoint(character), absl::kZeroPad4));
    } else {
      absl::StrAppend(&shown, character);
    }
    text.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace tidings::cli
