#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "broker/filter/program.h"

namespace tidings {

// A subscription's filter: a condition on a message's attributes. parser.h has the grammar.
// Copyable, and thread-safe when const.
class Filter {
 public:
  // Matches every message, as the empty text does.
  Filter() = default;

  // An error is INVALID_ARGUMENT, and gives the position of the mistake in characters from 1.
  static absl::StatusOr<Filter> Parse(absl::string_view text);

  // Whether an encoded PubsubMessage passes. Reads the attributes once, as protobuf would: the last
  // entry of a key counts, and an absent key or value is empty. Never allocates or reads the data.
  bool Matches(absl::string_view encoded_message) const;

 private:
  explicit Filter(FilterProgram program) : program_(std::move(program)) {}

  FilterProgram program_;
};

}  // namespace tidings
