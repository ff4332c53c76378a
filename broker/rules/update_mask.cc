#include "broker/rules/update_mask.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/supported_fields.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/util/field_mask_util.h"

namespace tidings {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::FieldMask;
using google::protobuf::Message;
using google::protobuf::util::FieldMaskUtil;

// Longer than any real path. Protobuf would split a huge one into millions of strings.
constexpr size_t kMaxPathBytes = 256;

std::string SnakeCase(absl::string_view path) {
  std::string result;
  for (const char c : path) {
    if (absl::ascii_isupper(c)) result += '_';
    result += absl::ascii_tolower(c);
  }
  return result;
}

// Whether the path of `fields` leads through a message that neither `a` nor `b` has.
bool BothLack(const Message& a, const Message& b, absl::Span<const FieldDescriptor* const> fields) {
  if (fields.size() < 2) return false;
  const FieldDescriptor* field = fields.front();
  const google::protobuf::Reflection& reflection = *a.GetReflection();
  if (!reflection.HasField(a, field) && !reflection.HasField(b, field)) return true;
  return BothLack(reflection.GetMessage(a, field), reflection.GetMessage(b, field),
                  fields.subspan(1));
}

}  // namespace

absl::Status ApplyUpdateMask(const FieldMask& mask, const Message& changes,
                             std::initializer_list<absl::string_view> immutable,
                             Message& resource) {
  RETURN_IF_ERROR(RefuseUnknownFields(changes));
  if (mask.paths().empty()) {
    return BadField("update_mask", "empty", "it must name the fields to change, such as labels");
  }
  FieldMask effective;
  for (const std::string& given : mask.paths()) {
    const std::string path = SnakeCase(given);
    // gcloud knows this field and the protos do not. It is never set, so clearing it is done.
    if (path == "pubsub_export_config" && resource.GetDescriptor()->name() == "Subscription") {
      continue;
    }
    std::vector<const FieldDescriptor*> fields;
    if (path.size() > kMaxPathBytes ||
        !FieldMaskUtil::GetFieldDescriptors(resource.GetDescriptor(), path, &fields) ||
        fields.empty()) {
      return BadField("a path in update_mask", Quote(given),
                      absl::StrCat("it must name a field of ", resource.GetDescriptor()->name()));
    }
    if (absl::c_linear_search(immutable, fields.front()->name())) {
      return BadField("a path in update_mask", Quote(given),
                      "that field is fixed at creation, so take it out of the mask");
    }
    // Clearing part of an absent policy must not create an empty one, which has a meaning.
    if (BothLack(resource, changes, fields)) continue;
    effective.add_paths(path);
  }
  FieldMaskUtil::MergeOptions replace;
  replace.set_replace_message_fields(true);
  replace.set_replace_repeated_fields(true);
  FieldMaskUtil::MergeMessageTo(changes, effective, replace, &resource);
  return absl::OkStatus();
}

}  // namespace tidings
