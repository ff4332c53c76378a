#include "broker/filter/filter.h"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "google/pubsub/v1/pubsub.pb.h"

namespace tidings {
namespace {

using ::google::pubsub::v1::PubsubMessage;
using Attributes = std::map<std::string, std::string>;

// A length-delimited field of under 128 bytes.
std::string Field(int number, const std::string& value) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(value.size())} + value;
}

std::string Entry(const std::string& key, const std::string& value) {
  return Field(2, Field(1, key) + Field(2, value));
}

bool MatchesWire(const std::string& text, const std::string& wire) {
  const absl::StatusOr<Filter> filter = Filter::Parse(text);
  EXPECT_TRUE(filter.ok()) << text << ": " << filter.status();
  return filter.ok() && filter->Matches(wire);
}

bool Matches(const std::string& text, const Attributes& attributes) {
  PubsubMessage message;
  message.set_data("data");
  message.mutable_attributes()->insert(attributes.begin(), attributes.end());
  return MatchesWire(text, message.SerializeAsString());
}

testing::AssertionResult FailsAt(const std::string& text, int position, absl::string_view words) {
  const absl::Status status = Filter::Parse(text).status();
  return testing::AssertionResult(
             absl::IsInvalidArgument(status) &&
             absl::StrContains(status.message(), absl::StrCat("position ", position, ",")) &&
             absl::StrContains(status.message(), words))
         << status;
}

TEST(Filter, EmptyOneMatchesEverything) {
  EXPECT_TRUE(Matches("", {}));
  EXPECT_TRUE(Matches(" \n", {{"a", "1"}}));
  EXPECT_TRUE(Filter().Matches(Entry("a", "1")));
}

TEST(Filter, KeysAndValuesAreCaseSensitive) {
  EXPECT_TRUE(Matches(R"(attributes.name = "com")", {{"name", "com"}}));
  EXPECT_FALSE(Matches(R"(attributes.name = "com")", {{"name", "Com"}}));
  EXPECT_FALSE(Matches(R"(attributes.name = "com")", {{"Name", "com"}}));
}

TEST(Filter, OnlyInequalityHoldsForAMissingKey) {
  for (const char* text : {"attributes:k", R"(attributes.k = "")", R"(attributes.k : "")",
                           R"(hasPrefix(attributes.k, ""))", R"(hasSuffix(attributes.k, ""))"}) {
    EXPECT_FALSE(Matches(text, {{"other", ""}})) << text;
    EXPECT_TRUE(Matches(text, {{"k", ""}})) << text;
  }
  EXPECT_TRUE(Matches(R"(attributes.k != "")", {}));
}

TEST(Filter, FindsPrefixSuffixAndPart) {
  const Attributes file = {{"file", "logs/2026.json"}};

  EXPECT_TRUE(Matches(R"(hasPrefix(attributes.file, "logs/"))", file));
  EXPECT_FALSE(Matches(R"(hasPrefix(attributes.file, ".json"))", file));
  EXPECT_TRUE(Matches(R"(hasSuffix(attributes.file, ".json"))", file));
  EXPECT_FALSE(Matches(R"(hasSuffix(attributes.file, "logs/"))", file));
  EXPECT_TRUE(Matches(R"(attributes.file : "2026")", file));
  EXPECT_FALSE(Matches(R"(attributes.file : "2027")", file));
}

TEST(Filter, NotBindsTightest) {
  EXPECT_FALSE(Matches("NOT attributes:a AND attributes:b", {}));
  EXPECT_TRUE(Matches("NOT (attributes:a AND attributes:b)", {}));
  EXPECT_TRUE(Matches("-attributes:a OR attributes:b", {{"a", ""}, {"b", ""}}));
}

TEST(Filter, KeyMayBeQuotedOrLookLikeAKeyword) {
  EXPECT_TRUE(Matches(R"(attributes:"iana.org/language_tag")", {{"iana.org/language_tag", ""}}));
  EXPECT_TRUE(Matches("attributes:AND AND attributes:-1_x", {{"AND", ""}, {"-1_x", ""}}));
}

TEST(Filter, StringsTakeEscapes) {
  EXPECT_TRUE(Matches(R"(attributes.k = "\\\"\'\a\b\f\n\r\t\v")", {{"k", "\\\"'\a\b\f\n\r\t\v"}}));
  EXPECT_TRUE(Matches(R"(attributes:"\u307F\u3093\u306A")", {{"みんな", ""}}));
  EXPECT_TRUE(Matches(R"(attributes.k = "\x41B\1011\xc3\xA9\U0001F600")", {{"k", "ABA1é😀"}}));
  EXPECT_TRUE(Matches(R"(attributes.k = " \000 ")", {{"k", std::string(" \0 ", 3)}}));
}

TEST(Filter, BadEscapeIsRefused) {
  for (const char* escape :
       {R"(\q)", R"(\?)", R"(\x4)", R"(\12)", R"(\400)", R"(\u12)", R"(\uD800)", R"(\U00110000)"}) {
    EXPECT_TRUE(FailsAt(absl::StrCat("attributes:\"", escape, "\""), 13, "escapes")) << escape;
  }
  EXPECT_TRUE(FailsAt("attributes:\"\\", 13, "escapes"));
  EXPECT_TRUE(FailsAt(R"(attributes:\u307F)", 12, "expected a key"));
}

TEST(Filter, ErrorPointsAtTheMistake) {
  EXPECT_TRUE(FailsAt("attributes:a AND attributes:b OR attributes:c", 31, "add parentheses"));
  EXPECT_TRUE(FailsAt("attributes:a OR attributes:b AND attributes:c", 30, "add parentheses"));
  EXPECT_TRUE(FailsAt("attributes:a and attributes:b", 14, "near \"and attributes:b\""));
  EXPECT_TRUE(FailsAt("attributes:a attributes:b", 14, "expected AND, OR"));
  EXPECT_TRUE(FailsAt("attributes:a AND", 17, "where it ends"));
  EXPECT_TRUE(FailsAt(R"("com" = attributes.name)", 1, "expected a test"));
  EXPECT_TRUE(FailsAt(R"(data = "x")", 1, "expected a test"));
  EXPECT_TRUE(FailsAt("NOT NOT attributes:a", 5, "expected a test"));
  EXPECT_TRUE(FailsAt("NOTattributes:a", 1, "expected a test"));
  EXPECT_TRUE(FailsAt("()", 2, "expected a test"));
  EXPECT_TRUE(FailsAt("attributes.a = attributes.b", 16, "string in double quotes"));
  EXPECT_TRUE(FailsAt("attributes.a = 'x'", 16, "string in double quotes"));
  EXPECT_TRUE(FailsAt(R"(attributes.a = "x)", 16, "no closing"));
  EXPECT_TRUE(FailsAt(R"(attributes.a.b = "x")", 13, "needs double quotes"));
  EXPECT_TRUE(FailsAt(R"(attributes["a"])", 11, "and then a key"));
  EXPECT_TRUE(FailsAt(R"(hasPrefix(attributes:a, "x"))", 21, "attributes.key"));
  EXPECT_TRUE(FailsAt("hasPrefix(attributes.a)", 23, "\",\""));
  EXPECT_TRUE(FailsAt("(attributes:a", 14, "\")\""));
  EXPECT_TRUE(FailsAt("attributes:a)", 13, "the end of the filter"));
}

TEST(Filter, PositionCountsCharacters) {
  EXPECT_TRUE(FailsAt(R"(attributes:"みんな" x)", 18, "near \"x\""));
}

TEST(Filter, HasAtMost256Bytes) {
  const std::string key(245, 'k');

  EXPECT_TRUE(Matches("attributes:" + key, {{key, ""}}));
  EXPECT_EQ(Filter::Parse("attributes:k" + key).status(),
            absl::InvalidArgumentError("filter has 257 bytes; it must have at most 256 bytes"));
}

TEST(Filter, DeepestAndWidestFiltersWork) {
  EXPECT_TRUE(Matches(std::string(122, '(') + "attributes:a" + std::string(122, ')'), {{"a", ""}}));
  EXPECT_TRUE(FailsAt(std::string(256, '('), 257, "expected a test"));

  std::string widest;
  for (int i = 0; i < 15; ++i) widest += "attributes:a OR ";
  EXPECT_TRUE(Matches(widest + "attributes:b", {{"b", ""}}));
  EXPECT_FALSE(Matches(widest + "attributes:b", {{"c", ""}}));
}

TEST(Filter, LastEntryOfAKeyCounts) {
  const std::string wire = Entry("k", "first") + Field(1, "data") + Entry("k", "last");

  EXPECT_FALSE(MatchesWire(R"(attributes.k = "first")", wire));
  EXPECT_TRUE(MatchesWire(R"(attributes.k = "last")", wire));
}

TEST(Filter, AbsentValueIsEmpty) {
  EXPECT_TRUE(MatchesWire(R"(attributes.k = "")", Entry("k", "v") + Field(2, Field(1, "k"))));
}

TEST(Filter, DataThatLooksLikeAnAttributeIsNone) {
  EXPECT_FALSE(MatchesWire("attributes:k", Field(1, Entry("k", "v"))));
}

// A filter's text, and what it means in plain code.
struct Sample {
  std::string text;
  std::function<bool(const Attributes&)> holds;
};

// Draws from so few keys and values that tests often pass and entries often repeat.
class Samples {
 public:
  explicit Samples(unsigned seed) : random_(seed) {}

  Sample Expression(int depth) {
    const bool is_and = OneIn(2);
    Sample all = Term(depth);
    while (OneIn(2)) {
      const Sample next = Term(depth);
      all = {absl::StrCat(all.text, is_and ? " AND " : " OR ", next.text),
             [is_and, a = all.holds, b = next.holds](const Attributes& attributes) {
               return is_and ? a(attributes) && b(attributes) : a(attributes) || b(attributes);
             }};
    }
    return all;
  }

  // Fields come in any order and number, at both levels.
  std::string Message() {
    std::string wire;
    while (!OneIn(5)) {
      std::string entry;
      while (!OneIn(4) && entry.size() < 50) {
        entry += OneIn(2) ? Field(1, Key()) : Field(2, Value());
      }
      wire += OneIn(3) ? Entry(Key(), Value()) : Field(OneIn(4) ? 1 : 2, entry);
    }
    return wire;
  }

 private:
  Sample Term(int depth) {
    Sample term = depth > 0 && OneIn(2) ? Parenthesized(Expression(depth - 1)) : Test();
    if (!OneIn(3)) return term;
    return {(OneIn(2) ? "NOT " : "-") + term.text,
            [holds = term.holds](const Attributes& attributes) { return !holds(attributes); }};
  }

  Sample Parenthesized(const Sample& inner) {
    return {"(" + Space() + inner.text + Space() + ")", inner.holds};
  }

  Sample Test() {
    const std::string key = Key();
    const std::string operand = Value();
    const bool bare = !key.empty() && key != "é" && OneIn(2);
    const std::string key_text = bare ? key : Literal(key);
    const std::string left = "attributes." + key_text + Space();
    const std::string right = Space() + Literal(operand);
    const auto if_present = [key](const std::function<bool(const std::string&)>& test) {
      return [key, test](const Attributes& all) { return all.contains(key) && test(all.at(key)); };
    };
    const auto equals = if_present([=](const std::string& value) { return value == operand; });
    const std::vector<Sample> tests = {
        {"attributes:" + key_text, if_present([](const std::string&) { return true; })},
        {left + "=" + right, equals},
        {left + "!=" + right, std::not_fn(equals)},
        {left + ":" + right,
         if_present([=](const std::string& value) { return value.find(operand) != value.npos; })},
        {"hasPrefix(" + left + "," + right + ")",
         if_present([=](const std::string& value) { return value.starts_with(operand); })},
        {"hasSuffix(" + left + "," + right + ")",
         if_present([=](const std::string& value) { return value.ends_with(operand); })}};
    return Pick(tests);
  }

  std::string Literal(const std::string& value) {
    std::string text = "\"";
    for (const unsigned char byte : value) {
      if (byte != '"' && !OneIn(8)) {
        text += static_cast<char>(byte);
      } else {
        text += OneIn(2) ? absl::StrFormat("\\x%02x", byte) : absl::StrFormat("\\%03o", byte);
      }
    }
    return text + "\"";
  }

  std::string Key() { return Pick<std::string>({"a", "b", "a-b", "é", ""}); }
  std::string Value() { return Pick<std::string>({"", "x", "y", "xy", "yxy", " \""}); }
  std::string Space() { return Pick<std::string>({"", "", " ", "\n"}); }
  bool OneIn(unsigned n) { return random_() % n == 0; }

  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  std::mt19937 random_;
};

TEST(Filter, AgreesWithPlainCodeOnWhatProtobufParses) {
  int matched = 0;
  int tried = 0;
  for (unsigned seed = 1; seed <= 1500; ++seed) {
    Samples samples(seed);
    const Sample sample = samples.Expression(3);
    if (sample.text.size() > kMaxFilterBytes) continue;
    const absl::StatusOr<Filter> filter = Filter::Parse(sample.text);
    ASSERT_TRUE(filter.ok()) << "seed " << seed << ": " << sample.text << ": " << filter.status();
    for (int i = 0; i < 20; ++i, ++tried) {
      const std::string wire = samples.Message();
      PubsubMessage message;
      ASSERT_TRUE(message.ParseFromString(wire));
      const bool expected =
          sample.holds({message.attributes().begin(), message.attributes().end()});
      ASSERT_EQ(filter->Matches(wire), expected)
          << "seed " << seed << ": " << sample.text << " on " << absl::CHexEscape(wire);
      matched += expected;
    }
  }
  EXPECT_GT(matched, tried / 4);
  EXPECT_LT(matched, tried * 3 / 4);
}

}  // namespace
}  // namespace tidings
