#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tidings {

inline constexpr size_t kMaxFilterBytes = 256;

// A question about one attribute. The answer is no for a message that lacks the attribute.
struct AttributeTest {
  enum class Kind : uint8_t { kExists, kEquals, kHasPrefix, kHasSuffix, kContains };

  Kind kind = Kind::kExists;
  std::string key;
  std::string operand;
};

// A parsed filter, in postfix order. An empty one matches every message.
struct FilterProgram {
  // Each kTest stands for the next of `tests`.
  enum class Step : uint8_t { kTest, kNot, kAnd, kOr };

  std::vector<AttributeTest> tests;
  std::vector<Step> steps;
};

}  // namespace tidings
