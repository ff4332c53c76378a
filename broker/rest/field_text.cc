#include "broker/rest/field_text.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "broker/rules/bad_field.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "google/protobuf/field_mask.pb.h"
#include "google/protobuf/util/time_util.h"

namespace tidings {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::FieldMask;
using google::protobuf::Message;
using google::protobuf::util::TimeUtil;

constexpr int kMaxMaskPaths = 100;

absl::Status Must(absl::string_view rule) {
  return absl::InvalidArgumentError(absl::StrCat("it must ", rule));
}

// Where a value goes.
struct Slot {
  absl::Status PutNumber(int64_t number) const {
    out.AddVarint(field, number);
    return absl::OkStatus();
  }

  absl::Status PutBytes(absl::string_view bytes) const {
    out.AddBytes(field, bytes);
    return absl::OkStatus();
  }

  absl::Status PutMessage(const Message& message) const {
    return PutBytes(message.SerializeAsString());
  }

  const FieldDescriptor& field;
  WireWriter& out;
};

absl::Status AddBytes(const Slot& slot, absl::string_view text) {
  std::string bytes;
  // Abseil skips spaces, and so would turn much plain text into other bytes.
  if (absl::StrContains(text, ' ') ||
      (!absl::Base64Unescape(text, &bytes) && !absl::WebSafeBase64Unescape(text, &bytes))) {
    return Must("be base64, in the standard or the URL-safe alphabet");
  }
  return slot.PutBytes(bytes);
}

template <typename Integer>
absl::Status AddInteger(const Slot& slot, absl::string_view text) {
  Integer value = 0;
  if (absl::SimpleAtoi(text, &value)) return slot.PutNumber(value);
  return Must(absl::StrCat("be a whole number of ", 8 * sizeof value, " bits"));
}

absl::Status AddEnum(const Slot& slot, absl::string_view text) {
  const google::protobuf::EnumDescriptor& type = *slot.field.enum_type();
  int number = 0;
  if (const auto* named = type.FindValueByName(std::string(text))) {
    number = named->number();
  } else if (!absl::SimpleAtoi(text, &number)) {
    std::vector<std::string> names;
    for (int i = 0; i < type.value_count(); ++i) names.push_back(type.value(i)->name());
    return Must(absl::StrCat("be one of ", absl::StrJoin(names, ", ")));
  }
  return slot.PutNumber(number);
}

absl::Status AddDuration(const Slot& slot, absl::string_view text) {
  absl::Duration duration;
  const bool in_seconds =
      absl::EndsWith(text, "s") && text.find_first_not_of("-.0123456789") == text.size() - 1;
  if (!in_seconds || !absl::ParseDuration(text, &duration) ||
      absl::AbsDuration(duration) > absl::Seconds(TimeUtil::kDurationMaxSeconds)) {
    return Must("be a number of seconds, such as \"600s\" or \"0.5s\"");
  }
  return slot.PutMessage(ToProto(duration));
}

absl::Status AddTimestamp(const Slot& slot, absl::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ||
      absl::ToUnixSeconds(time) < TimeUtil::kTimestampMinSeconds ||
      absl::ToUnixSeconds(time) > TimeUtil::kTimestampMaxSeconds) {
    return Must("be an RFC 3339 time, such as \"2030-01-31T12:00:00Z\"");
  }
  return slot.PutMessage(ToProto(time));
}

absl::Status AddMask(const Slot& slot, absl::string_view text) {
  FieldMask mask;
  for (const absl::string_view piece : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    if (mask.paths_size() == kMaxMaskPaths) {
      return Must(absl::StrCat("have at most ", kMaxMaskPaths, " paths"));
    }
    std::string& path = *mask.add_paths();
    for (const char c : absl::StripAsciiWhitespace(piece)) {
      if (absl::ascii_isupper(c)) path += '_';
      path += absl::ascii_tolower(c);
    }
  }
  return slot.PutMessage(mask);
}

}  // namespace

const FieldDescriptor* FindField(const Descriptor& type, absl::string_view name) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (name == type.field(i)->json_name() || name == type.field(i)->name()) return type.field(i);
  }
  return nullptr;
}

std::string FieldNames(const Descriptor& type) {
  std::vector<absl::string_view> names;
  for (int i = 0; i < type.field_count(); ++i) names.push_back(type.field(i)->json_name());
  return absl::StrJoin(names, ", ");
}

bool IsWrittenAsText(const FieldDescriptor& field) {
  return field.message_type() == nullptr ||
         field.message_type()->well_known_type() != Descriptor::WELLKNOWNTYPE_UNSPECIFIED;
}

absl::Status AddFromText(const FieldDescriptor& field, absl::string_view text, WireWriter& out) {
  const Slot slot{field, out};
  switch (field.type()) {
    case FieldDescriptor::TYPE_STRING:
      return slot.PutBytes(text);
    case FieldDescriptor::TYPE_BYTES:
      return AddBytes(slot, text);
    case FieldDescriptor::TYPE_BOOL:
      if (text != "true" && text != "false") return Must("be true or false");
      return slot.PutNumber(text == "true");
    case FieldDescriptor::TYPE_INT32:
      return AddInteger<int32_t>(slot, text);
    case FieldDescriptor::TYPE_INT64:
      return AddInteger<int64_t>(slot, text);
    case FieldDescriptor::TYPE_ENUM:
      return AddEnum(slot, text);
    case FieldDescriptor::TYPE_MESSAGE:
      switch (field.message_type()->well_known_type()) {
        case Descriptor::WELLKNOWNTYPE_UNSPECIFIED:
          return Must("be an object");
        case Descriptor::WELLKNOWNTYPE_DURATION:
          return AddDuration(slot, text);
        case Descriptor::WELLKNOWNTYPE_TIMESTAMP:
          return AddTimestamp(slot, text);
        case Descriptor::WELLKNOWNTYPE_FIELDMASK:
          return AddMask(slot, text);
        default:
          break;
      }
      break;
    default:
      break;
  }
  // Only the parameters of AI inference, which is not built, have another type.
  return absl::UnimplementedError("this version of Tidings does not support it, so leave it out");
}

absl::Status AddParameter(const Descriptor& type, absl::string_view path, absl::string_view text,
                          WireWriter& out) {
  const absl::string_view name = path.substr(0, path.find('.'));
  const absl::string_view rest = absl::ClippedSubstr(path, name.size() + 1);
  const FieldDescriptor* field = FindField(type, name);
  if (field == nullptr || (!rest.empty() && (field->is_repeated() || IsWrittenAsText(*field)))) {
    return BadField("a parameter in the URL", Quote(path),
                    absl::StrCat("the fields of ", type.name(), " are ", FieldNames(type)));
  }
  if (!rest.empty()) {
    return out.AddMessage(*field,
                          [&] { return AddParameter(*field->message_type(), rest, text, out); });
  }
  const absl::Status status = AddFromText(*field, text, out);
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(name, " is ", Quote(text), "; ", status.message())};
}

}  // namespace tidings
