#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace tidings {

// The deepest request of the API has 6 levels, and the widest 1,000 messages of 100 attributes.
inline constexpr int kMaxJsonDepth = 32;
inline constexpr int kMaxJsonValues = 200'000;

// Merges proto3 JSON into a message. An empty text counts as {}.
//
// Protobuf's own reader is too slow for publishing, and it expands a mask such as "a(b,c)", which
// lets a small request take gigabytes.
absl::Status ReadJson(absl::string_view json, google::protobuf::Message& message);

}  // namespace tidings
