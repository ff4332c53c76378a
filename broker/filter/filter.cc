#include "broker/filter/filter.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/match.h"
#include "broker/filter/field_reader.h"
#include "broker/filter/parser.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// As in google/pubsub/v1/pubsub.proto.
constexpr uint32_t kAttributesFieldNumber = 2;
constexpr uint32_t kMapKeyFieldNumber = 1;
constexpr uint32_t kMapValueFieldNumber = 2;

// One bit for each test of a filter. Every test spells out "attributes", so they all fit.
using Bits = uint32_t;
static_assert(kMaxFilterBytes / sizeof("attributes") <= std::numeric_limits<Bits>::digits);

bool Passes(const AttributeTest& test, absl::string_view value) {
  switch (test.kind) {
    case AttributeTest::Kind::kExists:
      return true;
    case AttributeTest::Kind::kEquals:
      return value == test.operand;
    case AttributeTest::Kind::kHasPrefix:
      return absl::StartsWith(value, test.operand);
    case AttributeTest::Kind::kHasSuffix:
      return absl::EndsWith(value, test.operand);
    case AttributeTest::Kind::kContains:
      return absl::StrContains(value, test.operand);
  }
  return false;
}

// Bit i says whether the message passes tests[i].
Bits RunTests(const std::vector<AttributeTest>& tests, absl::string_view encoded_message) {
  Bits passed = 0;
  for (FieldReader fields(encoded_message); fields.Next();) {
    if (fields.number() != kAttributesFieldNumber) continue;
    absl::string_view key;
    absl::string_view value;
    for (FieldReader entry(fields.value()); entry.Next();) {
      if (entry.number() == kMapKeyFieldNumber) key = entry.value();
      if (entry.number() == kMapValueFieldNumber) value = entry.value();
    }
    for (size_t i = 0; i < tests.size(); ++i) {
      if (tests[i].key != key) continue;
      const Bits bit = Bits{1} << i;
      passed = Passes(tests[i], value) ? passed | bit : passed & ~bit;
    }
  }
  return passed;
}

bool Combine(const std::vector<FilterProgram::Step>& steps, Bits passed) {
  Bits stack = 0;  // Its top is the lowest bit.
  for (const FilterProgram::Step step : steps) {
    switch (step) {
      case FilterProgram::Step::kTest:
        stack = (stack << 1) | (passed & 1);
        passed >>= 1;
        break;
      case FilterProgram::Step::kNot:
        stack ^= 1;
        break;
      case FilterProgram::Step::kAnd:
        stack = (stack >> 1) & (stack | ~Bits{1});
        break;
      case FilterProgram::Step::kOr:
        stack = (stack >> 1) | (stack & 1);
        break;
    }
  }
  return (stack & 1) != 0;
}

}  // namespace

absl::StatusOr<Filter> Filter::Parse(absl::string_view text) {
  ASSIGN_OR_RETURN(FilterProgram program, ParseFilterProgram(text));
  return Filter(std::move(program));
}

bool Filter::Matches(absl::string_view encoded_message) const {
  return program_.steps.empty() ||
         Combine(program_.steps, RunTests(program_.tests, encoded_message));
}

}  // namespace tidings
