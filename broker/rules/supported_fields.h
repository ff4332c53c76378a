#pragma once

#include <initializer_list>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace tidings {

// UNIMPLEMENTED, for a request that sets `field`.
absl::Status Unsupported(absl::string_view field);

// Refuses a field that our protos lack, at any depth: that is how a newer client's feature arrives.
absl::Status RefuseUnknownFields(const google::protobuf::Message& message);

// Refuses every field that is unknown, or has a value and is not among `supported`. An empty
// message counts as no value, and is cleared.
absl::Status KeepOnlySupported(std::initializer_list<absl::string_view> supported,
                               google::protobuf::Message& message);

}  // namespace tidings
