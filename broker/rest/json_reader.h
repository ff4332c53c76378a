#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "broker/rest/wire_writer.h"
#include "google/protobuf/descriptor.h"

namespace tidings {

// The deepest request of the API has 6 levels, and the widest 1,000 messages of 100 attributes.
inline constexpr int kMaxJsonDepth = 32;
inline constexpr int kMaxJsonValues = 200'000;

// Encodes proto3 JSON as a message of `type`. An empty text counts as {}.
//
// Protobuf's own reader takes many times as long, and it expands a mask such as "a(b,c)", which
// lets a small request take gigabytes.
absl::Status ReadJson(absl::string_view json, const google::protobuf::Descriptor& type,
                      WireWriter& out);

}  // namespace tidings
