#pragma once

#include <initializer_list>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/field_mask.pb.h"
#include "google/protobuf/message.h"

namespace tidings {

// Replaces each masked field of `resource` with that of `changes`, which has the same type, or
// clears it. Paths may be nested, repeated, and in snake_case or camelCase. An empty mask, or one
// with an unknown or `immutable` field, is refused and changes nothing.
absl::Status ApplyUpdateMask(const google::protobuf::FieldMask& mask,
                             const google::protobuf::Message& changes,
                             std::initializer_list<absl::string_view> immutable,
                             google::protobuf::Message& resource);

}  // namespace tidings
