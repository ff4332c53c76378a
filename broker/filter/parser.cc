#include "broker/filter/parser.h"

#include <cstddef>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Kind = AttributeTest::Kind;
using Step = FilterProgram::Step;

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsKeyCharacter(char c) { return IsWordCharacter(c) || c == '-'; }
bool IsOctalDigit(char c) { return c >= '0' && c <= '7'; }
bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// The length of the escape whose backslash starts `text`, or 0 if it has no legal form. Unlike
// those of C, the numeric forms have a fixed number of digits.
size_t EscapeLength(absl::string_view text) {
  const auto digits = [text](size_t count, auto is_digit) -> size_t {
    const absl::string_view found = text.substr(2, count);
    return found.size() == count && absl::c_all_of(found, is_digit) ? 2 + count : 0;
  };
  if (text.size() < 2) return 0;
  if (text[1] == 'x') return digits(2, absl::ascii_isxdigit);
  if (text[1] == 'u') return digits(4, absl::ascii_isxdigit);
  if (text[1] == 'U') return digits(8, absl::ascii_isxdigit);
  if (IsOctalDigit(text[1])) return digits(2, IsOctalDigit);
  return absl::StrContains(R"(\"'abfnrtv)", text[1]) ? 2 : 0;
}

// Recursive descent, whose depth the limit on a filter's length bounds.
class Parser {
 public:
  explicit Parser(absl::string_view text) : text_(text), rest_(text) { SkipSpace(); }

  absl::StatusOr<FilterProgram> ReadFilter() && {
    if (!rest_.empty()) RETURN_IF_ERROR(ReadExpression());
    if (!rest_.empty()) return Mistake("expected AND, OR (in upper case) or the end of the filter");
    return std::move(program_);
  }

 private:
  absl::Status ReadExpression() {
    RETURN_IF_ERROR(ReadTerm());
    const bool is_and = AtWord("AND");
    while (TakeWord(is_and ? "AND" : "OR")) {
      RETURN_IF_ERROR(ReadTerm());
      program_.steps.push_back(is_and ? Step::kAnd : Step::kOr);
    }
    if (AtWord("AND") || AtWord("OR")) {
      return Mistake("AND and OR are mixed; add parentheses to say which comes first");
    }
    return absl::OkStatus();
  }

  absl::Status ReadTerm() {
    const bool negated = TakeWord("NOT") || Take("-");
    if (Take("(")) {
      RETURN_IF_ERROR(ReadExpression());
      if (!Take(")")) return Mistake("expected AND, OR (in upper case) or \")\"");
    } else {
      RETURN_IF_ERROR(ReadTest());
    }
    if (negated) program_.steps.push_back(Step::kNot);
    return absl::OkStatus();
  }

  absl::Status ReadTest() {
    if (TakeWord("hasPrefix")) return ReadArguments(Kind::kHasPrefix);
    if (TakeWord("hasSuffix")) return ReadArguments(Kind::kHasSuffix);
    if (!TakeWord("attributes")) {
      return Mistake(
          "expected a test such as attributes:key, attributes.key = \"value\" or "
          "hasPrefix(attributes.key, \"value\")");
    }
    if (Take(".")) return ReadComparison();
    if (!Take(":")) return Mistake("expected \".\" or \":\", and then a key");
    ASSIGN_OR_RETURN(std::string key, ReadKey());
    AddTest(Kind::kExists, std::move(key), "");
    return absl::OkStatus();
  }

  absl::Status ReadComparison() {
    ASSIGN_OR_RETURN(std::string key, ReadKey());
    const bool negated = Take("!=");
    const bool equality = negated || Take("=");
    if (!equality && !Take(":")) {
      return Mistake(
          "expected \"=\", \"!=\" or \":\"; a key with characters other than ASCII letters, "
          "digits, \"_\" and \"-\" needs double quotes");
    }
    ASSIGN_OR_RETURN(std::string operand, ReadString());
    AddTest(equality ? Kind::kEquals : Kind::kContains, std::move(key), std::move(operand));
    if (negated) program_.steps.push_back(Step::kNot);
    return absl::OkStatus();
  }

  absl::Status ReadArguments(Kind kind) {
    if (!Take("(")) return Mistake("expected \"(\"");
    if (!TakeWord("attributes") || !Take(".")) return Mistake("expected attributes.key");
    ASSIGN_OR_RETURN(std::string key, ReadKey());
    if (!Take(",")) return Mistake("expected \",\" and then a string");
    ASSIGN_OR_RETURN(std::string operand, ReadString());
    if (!Take(")")) return Mistake("expected \")\"");
    AddTest(kind, std::move(key), std::move(operand));
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> ReadKey() {
    if (absl::StartsWith(rest_, "\"")) return ReadString();
    std::string key(rest_.begin(), absl::c_find_if_not(rest_, IsKeyCharacter));
    if (key.empty()) {
      return Mistake(
          "expected a key: ASCII letters, digits, \"_\" and \"-\", or a string in double quotes");
    }
    Take(key);
    return key;
  }

  absl::StatusOr<std::string> ReadString() {
    const absl::string_view start = rest_;
    if (!absl::ConsumePrefix(&rest_, "\"")) return Mistake("expected a string in double quotes");
    std::string value;
    while (!Take("\"")) {
      if (rest_.empty()) return MistakeAt(start, "this string has no closing double quote");
      if (rest_.front() == '\\') {
        RETURN_IF_ERROR(ReadEscape(value));
      } else {
        value += rest_.front();
        rest_.remove_prefix(1);
      }
    }
    return value;
  }

  absl::Status ReadEscape(std::string& value) {
    const size_t length = EscapeLength(rest_);
    std::string bytes;
    if (length == 0 || !absl::CUnescape(rest_.substr(0, length), &bytes)) {
      return Mistake(R"(expected one of the escapes \\ \" \' \a \b \f \n \r \t \v, a byte as \xHH )"
                     R"(or \ooo, or a Unicode character as \uXXXX or \UXXXXXXXX)");
    }
    value += bytes;
    rest_.remove_prefix(length);
    return absl::OkStatus();
  }

  void AddTest(Kind kind, std::string key, std::string operand) {
    program_.tests.push_back({kind, std::move(key), std::move(operand)});
    program_.steps.push_back(Step::kTest);
  }

  void SkipSpace() { rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  // Moves past `token` and the space after it, if it comes next.
  bool Take(absl::string_view token) {
    if (!absl::ConsumePrefix(&rest_, token)) return false;
    SkipSpace();
    return true;
  }

  bool AtWord(absl::string_view word) const {
    return absl::StartsWith(rest_, word) &&
           (rest_.size() == word.size() || !IsWordCharacter(rest_[word.size()]));
  }

  bool TakeWord(absl::string_view word) { return AtWord(word) && Take(word); }

  absl::Status Mistake(absl::string_view way_out) const { return MistakeAt(rest_, way_out); }

  // `tail` is the text from the mistake on.
  absl::Status MistakeAt(absl::string_view tail, absl::string_view way_out) const {
    constexpr size_t kShownBytes = 20;
    const absl::string_view before = text_.substr(0, text_.size() - tail.size());
    return absl::InvalidArgumentError(absl::StrCat(
        "filter is invalid at position ", absl::c_count_if(before, StartsCharacter) + 1, ", ",
        tail.empty() ? "where it ends" : "near " + Quote(tail.substr(0, kShownBytes)), ": ",
        way_out));
  }

  const absl::string_view text_;
  absl::string_view rest_;  // Outside a string, it never starts with white space.
  FilterProgram program_;
};

}  // namespace

absl::StatusOr<FilterProgram> ParseFilterProgram(absl::string_view text) {
  if (text.size() > kMaxFilterBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "filter has ", text.size(), " bytes; it must have at most ", kMaxFilterBytes, " bytes"));
  }
  return Parser(text).ReadFilter();
}

}  // namespace tidings
