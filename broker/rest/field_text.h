#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace tidings {

// Finds a field by its camelCase or snake_case name. Null if there is none.
const google::protobuf::FieldDescriptor* FindField(const google::protobuf::Descriptor& type,
                                                   absl::string_view name);

// The names of its fields, for an error to list.
std::string FieldNames(const google::protobuf::Descriptor& type);

// False for the message types that proto3 JSON writes as objects.
bool IsWrittenAsText(const google::protobuf::FieldDescriptor& field);

// Sets a field, or adds to a repeated one, from the text that proto3 JSON has for its value. The
// message of an error is the rule that the text breaks, such as "it must be true or false".
absl::Status SetFromText(google::protobuf::Message& message,
                         const google::protobuf::FieldDescriptor& field, absl::string_view text);

// Likewise for a nested field, as a URL names it: options.requestedPolicyVersion.
absl::Status SetParameter(google::protobuf::Message& request, absl::string_view path,
                          absl::string_view text);

}  // namespace tidings
