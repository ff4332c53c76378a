#include "cli/files/yaml_scalar.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace tidings::cli {
namespace {

bool IsOneOf(absl::string_view text, std::initializer_list<absl::string_view> spellings) {
  return std::ranges::find(spellings, text) != spellings.end();
}

std::optional<int64_t> ReadInteger(absl::string_view text) {
  const bool negative = absl::ConsumePrefix(&text, "-");
  if (!negative) absl::ConsumePrefix(&text, "+");
  const int base = absl::ConsumePrefix(&text, "0x")   ? 16
                   : absl::ConsumePrefix(&text, "0b") ? 2
                   : absl::ConsumePrefix(&text, "0o") ? 8
                   : absl::StartsWith(text, "0")      ? 8
                                                      : 10;
  uint64_t size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size, base);
  if (error != std::errc() || end != text.end() || size > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(size) * (negative ? -1 : 1);
}

}  // namespace

Node::Value ResolvePlainScalar(const std::string& text) {
  if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) return {};
  if (IsOneOf(text, {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})) {
    return true;
  }
  if (IsOneOf(text, {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})) {
    return false;
  }
  if (!absl::StrContains("0123456789+-.", text[0])) return text;

  std::string digits = absl::AsciiStrToLower(text);
  std::erase(digits, '_');
  if (const std::optional<int64_t> whole = ReadInteger(digits)) return *whole;
  double number = 0;
  if (digits.find_first_not_of("0123456789+-.e") == std::string::npos &&
      absl::SimpleAtod(digits, &number) && std::isfinite(number)) {
    return number;
  }
  return text;
}

}  // namespace tidings::cli
