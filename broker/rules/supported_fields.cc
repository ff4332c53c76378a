#include "broker/rules/supported_fields.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/unknown_field_set.h"

namespace tidings {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::vector<const FieldDescriptor*> FieldsSetIn(const Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

// Null unless `field` holds one message.
const Message* Child(const Message& message, const FieldDescriptor* field) {
  if (field->is_repeated() || field->message_type() == nullptr) return nullptr;
  return &message.GetReflection()->GetMessage(message, field);
}

}  // namespace

absl::Status Unsupported(absl::string_view field) {
  return absl::UnimplementedError(absl::StrCat(
      field, " is set, but this version of Tidings does not support it; leave it out"));
}

absl::Status RefuseUnknownFields(const Message& message) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  if (!unknown.empty()) {
    return Unsupported(absl::StrCat("field number ", unknown.field(0).number(), " of ",
                                    message.GetDescriptor()->full_name()));
  }
  // No repeated message field is supported, so none needs a look inside.
  for (const FieldDescriptor* field : FieldsSetIn(message)) {
    if (const Message* child = Child(message, field)) RETURN_IF_ERROR(RefuseUnknownFields(*child));
  }
  return absl::OkStatus();
}

absl::Status KeepOnlySupported(std::initializer_list<absl::string_view> supported,
                               Message& message) {
  for (const FieldDescriptor* field : FieldsSetIn(message)) {
    if (absl::c_linear_search(supported, field->name())) continue;
    const Message* child = Child(message, field);
    if (child == nullptr || child->ByteSizeLong() > 0) return Unsupported(field->name());
    message.GetReflection()->ClearField(&message, field);
  }
  return RefuseUnknownFields(message);
}

}  // namespace tidings
