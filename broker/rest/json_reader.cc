#include "broker/rest/json_reader.h"

#include <simdjson.h>

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "broker/rest/field_text.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "google/protobuf/field_mask.pb.h"

namespace tidings {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Json = simdjson::dom::element;

absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

// Where a value is, such as messages[2].attributes["id"]. Only an error spells it out.
struct Place {
  enum class Step { kField, kIndex, kKey };

  Place Field(absl::string_view field) const { return {this, Step::kField, field}; }
  Place Index(size_t number) const { return {this, Step::kIndex, "", number}; }
  Place Key(absl::string_view key) const { return {this, Step::kKey, key}; }

  std::string ToString() const {
    if (parent == nullptr) return "the request's body";
    if (parent->parent == nullptr) return std::string(name);
    if (step == Step::kField) return absl::StrCat(parent->ToString(), ".", name);
    return absl::StrCat(parent->ToString(), "[",
                        step == Step::kKey ? Quote(name) : absl::StrCat(index), "]");
  }

  const Place* parent = nullptr;
  Step step = Step::kField;
  absl::string_view name = "";
  size_t index = 0;
};

std::string Describe(Json value) {
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  if (value.is_string()) return Quote(View(value.get_string().value_unsafe()));
  // Some encoders write 10 as 10.0 or 1e1.
  if (value.type() == simdjson::dom::element_type::DOUBLE) {
    const double number = value.get_double().value_unsafe();
    if (number == std::trunc(number) && std::abs(number) < 0x1p53) {
      return absl::StrCat(static_cast<int64_t>(number));
    }
  }
  return simdjson::minify(value);
}

absl::Status Mistyped(const Place& place, Json value, absl::string_view wanted) {
  return BadField(place.ToString(), Describe(value), absl::StrCat("it must be ", wanted));
}

bool IsEmpty(Json value) {
  return value.is_null() || (value.is_object() && value.get_object().value_unsafe().size() == 0);
}

absl::Status OnUnknownField(const Place& place, const Descriptor& type, absl::string_view name,
                            Json value) {
  // Google's REST API has this field, and its protos do not.
  if (type.name() == "Subscription" && name == "pubsubExportConfig") {
    if (IsEmpty(value)) return absl::OkStatus();
    return absl::UnimplementedError(
        "pubsubExportConfig is set, but this version of Tidings does not support it; leave it out");
  }
  return absl::InvalidArgumentError(
      absl::StrCat(place.ToString(), " has the unknown field ", Quote(name), "; the fields of ",
                   type.name(), " are ", type.field_count() > 0 ? FieldNames(type) : "none"));
}

// Only one field of a oneof may be set.
absl::Status CheckRivals(const Place& place, const FieldDescriptor& field,
                         std::vector<const FieldDescriptor*>& chosen) {
  if (field.real_containing_oneof() == nullptr) return absl::OkStatus();
  for (const FieldDescriptor* rival : chosen) {
    if (rival->containing_oneof() != field.containing_oneof()) continue;
    return BadField(place.ToString(), absl::StrCat("set, and so is ", rival->json_name()),
                    "leave one of them out");
  }
  chosen.push_back(&field);
  return absl::OkStatus();
}

class Reader {
 public:
  explicit Reader(WireWriter& out) : out_(out) {}

  absl::Status ReadMessage(const Place& place, Json value, const Descriptor& type) {
    simdjson::dom::object object;
    if (value.get(object)) return Mistyped(place, value, "an object");
    std::vector<const FieldDescriptor*> chosen;
    for (const auto [key, child] : object) {
      RETURN_IF_ERROR(Count());
      const FieldDescriptor* field = FindField(type, View(key));
      if (field == nullptr) {
        RETURN_IF_ERROR(OnUnknownField(place, type, View(key), child));
      } else if (!child.is_null()) {
        RETURN_IF_ERROR(CheckRivals(place.Field(View(key)), *field, chosen));
        RETURN_IF_ERROR(ReadField(place.Field(View(key)), child, *field));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Count() {
    if (++values_ <= kMaxJsonValues) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the request's body has more than ",
                                                   kMaxJsonValues, " values; send less at a time"));
  }

  absl::Status ReadField(const Place& place, Json value, const FieldDescriptor& field) {
    if (!field.is_repeated()) return ReadValue(place, value, field);
    return field.is_map() ? ReadMap(place, value, field) : ReadList(place, value, field);
  }

  absl::Status ReadList(const Place& place, Json value, const FieldDescriptor& field) {
    simdjson::dom::array list;
    if (value.get(list)) return Mistyped(place, value, "a list");
    size_t index = 0;
    for (const Json item : list) {
      RETURN_IF_ERROR(Count());
      RETURN_IF_ERROR(ReadValue(place.Index(index++), item, field));
    }
    return absl::OkStatus();
  }

  absl::Status ReadMap(const Place& place, Json value, const FieldDescriptor& field) {
    simdjson::dom::object object;
    if (value.get(object)) return Mistyped(place, value, "an object");
    const Descriptor& entry_type = *field.message_type();
    for (const simdjson::dom::key_value_pair entry : object) {
      RETURN_IF_ERROR(Count());
      if (entry.value.is_null()) continue;
      RETURN_IF_ERROR(out_.AddMessage(field, [&] {
        out_.AddBytes(*entry_type.map_key(), View(entry.key));
        return ReadValue(place.Key(View(entry.key)), entry.value, *entry_type.map_value());
      }));
    }
    return absl::OkStatus();
  }

  absl::Status ReadValue(const Place& place, Json value, const FieldDescriptor& field) {
    if (!IsWrittenAsText(field)) {
      return out_.AddMessage(field,
                             [&] { return ReadMessage(place, value, *field.message_type()); });
    }
    absl::Status status;
    if (std::string_view text; !value.get(text)) {
      status = AddFromText(field, View(text), out_);
    } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING ||
               field.message_type() == google::protobuf::FieldMask::descriptor()) {
      return Mistyped(place, value, "a string");
    } else {
      // Numbers and booleans read the same with quotes and without.
      status = AddFromText(field, Describe(value), out_);
    }
    if (status.ok()) return status;
    return {status.code(),
            absl::StrCat(place.ToString(), " is ", Describe(value), "; ", status.message())};
  }

  WireWriter& out_;
  int values_ = 0;
};

}  // namespace

absl::Status ReadJson(absl::string_view json, const Descriptor& type, WireWriter& out) {
  if (absl::StripAsciiWhitespace(json).empty()) return absl::OkStatus();
  simdjson::dom::parser parser;
  Json root;
  simdjson::error_code error = parser.allocate(json.size(), kMaxJsonDepth + 1);
  if (!error) error = parser.parse(json.data(), json.size()).get(root);
  if (error == simdjson::DEPTH_ERROR) {
    return absl::InvalidArgumentError(absl::StrCat("the request's body is nested more than ",
                                                   kMaxJsonDepth, " deep, which no request is"));
  }
  if (error) {
    return absl::InvalidArgumentError(
        absl::StrCat("the request's body is not valid JSON. ", simdjson::error_message(error)));
  }
  return Reader(out).ReadMessage(Place(), root, type);
}

}  // namespace tidings
