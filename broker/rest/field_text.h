#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "broker/rest/wire_writer.h"
#include "google/protobuf/descriptor.h"

namespace tidings {

// Finds a field by its camelCase or snake_case name. Null if there is none.
const google::protobuf::FieldDescriptor* FindField(const google::protobuf::Descriptor& type,
                                                   absl::string_view name);

// The names of its fields, for an error to list.
std::string FieldNames(const google::protobuf::Descriptor& type);

// False for the message types that proto3 JSON writes as objects.
bool IsWrittenAsText(const google::protobuf::FieldDescriptor& field);

// Adds one value of a field, from the text that proto3 JSON has for it. The message of an error is
// the rule that the text breaks, such as "it must be true or false".
absl::Status AddFromText(const google::protobuf::FieldDescriptor& field, absl::string_view text,
                         WireWriter& out);

// Likewise for a field of `type` as a URL names it, such as topic.name.
absl::Status AddParameter(const google::protobuf::Descriptor& type, absl::string_view path,
                          absl::string_view text, WireWriter& out);

}  // namespace tidings
