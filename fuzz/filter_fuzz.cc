// The input is a filter, a zero byte, and an encoded PubsubMessage.

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "broker/filter/filter.h"
#include "broker/rules/pubsub.h"
#include "fuzz/fuzz_target.h"

namespace tidings {

void Fuzz(absl::string_view input) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(input, absl::MaxSplits('\0', 1));
  const auto [text, wire] = parts;
  const absl::StatusOr<Filter> filter = Filter::Parse(text);
  if (!filter.ok()) return CHECK(absl::IsInvalidArgument(filter.status()));

  const bool matches = filter->Matches(wire);
  // It fails to parse if the filter was empty, or at a limit.
  const absl::StatusOr<Filter> opposite = Filter::Parse(absl::StrCat("NOT (", text, ")"));
  if (opposite.ok()) CHECK(opposite->Matches(wire) != matches);

  // However the message was encoded, the filter sees the attributes that protobuf sees.
  pubsub::PubsubMessage message;
  if (!message.ParseFromString(std::string(wire))) return;
  message.DiscardUnknownFields();
  CHECK(filter->Matches(message.SerializeAsString()) == matches);
}

}  // namespace tidings
