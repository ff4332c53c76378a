#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace tidings {

// Walks over the length-delimited fields of an encoded protobuf message without copying them, and
// skips the other fields.
//
//   FieldReader fields(wire);
//   while (fields.Next()) Use(fields.number(), fields.value());
//   if (fields.malformed()) ...
class FieldReader {
 public:
  explicit FieldReader(absl::string_view wire) : rest_(wire) {}

  // False at the end, and where the encoding is broken.
  bool Next() {
    while (!rest_.empty()) {
      uint64_t tag = 0;
      if (!ReadVarint(tag)) return Fail();
      tag_ = static_cast<uint32_t>(tag);
      if (number() == 0) return Fail();
      if ((tag_ & kWireTypeMask) == kLengthDelimited) return ReadValue() || Fail();
      if (!SkipValue()) return Fail();
    }
    return false;
  }

  uint32_t number() const { return tag_ >> kWireTypeBits; }
  absl::string_view value() const { return value_; }
  bool malformed() const { return malformed_; }

 private:
  static constexpr int kWireTypeBits = 3;
  static constexpr uint32_t kWireTypeMask = 7;
  static constexpr uint32_t kLengthDelimited = 2;
  static constexpr size_t kMaxVarintBytes = 5;  // For a tag or a length.

  bool ReadVarint(uint64_t& result) {
    for (size_t i = 0; i < rest_.size() && i < kMaxVarintBytes; ++i) {
      const auto byte = static_cast<uint8_t>(rest_[i]);
      result |= uint64_t{byte & 0x7FU} << (7 * i);
      if (byte < 0x80) {
        rest_.remove_prefix(i + 1);
        return true;
      }
    }
    return false;
  }

  bool ReadValue() {
    uint64_t length = 0;
    if (!ReadVarint(length) || length > rest_.size()) return false;
    value_ = absl::string_view(rest_.data(), length);
    rest_.remove_prefix(length);
    return true;
  }

  bool SkipValue();

  bool Fail() {
    malformed_ = true;
    rest_ = {};
    return false;
  }

  absl::string_view rest_;
  uint32_t tag_ = 0;
  absl::string_view value_;
  bool malformed_ = false;
};

}  // namespace tidings
