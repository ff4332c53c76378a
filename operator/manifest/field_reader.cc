#include "operator/manifest/field_reader.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "operator/manifest/duration.h"

namespace tidings {
namespace {

using nlohmann::json;

const json& Null() {
  static const json kNull;
  return kNull;
}

std::string Show(const json& value) {
  if (value.is_null()) return "missing";
  if (value.is_string()) return Quote(value.get<std::string>());
  if (value.is_structured()) return value.is_array() ? "a list" : "a map";
  return value.dump();
}

}  // namespace

FieldReader::FieldReader(const json& object, std::string path, absl::Status& error)
    : object_(object), path_(std::move(path)), error_(error) {}

bool FieldReader::Has(const std::string& field) const { return !Peek(field).is_null(); }

FieldReader FieldReader::Object(const std::string& field) {
  const json* value = Take(field, Peek(field).is_object(), "it must be a map");
  return {value != nullptr ? *value : Null(), PathOf(field), error_};
}

std::optional<std::string> FieldReader::String(const std::string& field) {
  const json* value = Take(field, Peek(field).is_string(), "it must be a string");
  return value != nullptr ? std::optional(value->get<std::string>()) : std::nullopt;
}

std::optional<bool> FieldReader::Bool(const std::string& field) {
  const json* value = Take(field, Peek(field).is_boolean(), "it must be true or false");
  return value != nullptr ? std::optional(value->get<bool>()) : std::nullopt;
}

std::optional<int64_t> FieldReader::Int(const std::string& field, int64_t least, int64_t most) {
  const json& number = Peek(field);
  const bool fits =
      number.is_number_integer() && number.get<int64_t>() >= least && number.get<int64_t>() <= most;
  const json* value =
      Take(field, fits, absl::StrCat("it must be a whole number from ", least, " to ", most));
  return value != nullptr ? std::optional(value->get<int64_t>()) : std::nullopt;
}

std::optional<absl::Duration> FieldReader::Duration(const std::string& field) {
  const json& text = Peek(field);
  const std::optional<absl::Duration> duration =
      text.is_string() ? ParseManifestDuration(text.get<std::string>()) : std::nullopt;
  Take(field, duration.has_value(), "it must be a duration such as 7d, 1h30m or 600s");
  return duration;
}

std::optional<absl::Time> FieldReader::Time(const std::string& field) {
  const json& text = Peek(field);
  absl::Time time;
  const bool valid = text.is_string() &&
                     absl::ParseTime(absl::RFC3339_full, text.get<std::string>(), &time, nullptr) &&
                     time > absl::InfinitePast() && time < absl::InfiniteFuture();
  Take(field, valid, "it must be an RFC 3339 time such as 2026-01-31T09:00:00Z");
  return valid ? std::optional(time) : std::nullopt;
}

std::map<std::string, std::string> FieldReader::StringMap(const std::string& field) {
  FieldReader reader = Object(field);
  std::map<std::string, std::string> strings;
  for (const auto& item : reader.object_.items()) {
    if (const auto value = reader.String(item.key())) strings[item.key()] = *value;
  }
  return strings;
}

void FieldReader::Require(const std::string& field) {
  if (!Has(field)) Refuse(field, "set it");
}

void FieldReader::Refuse(const std::string& field, absl::string_view advice) {
  error_.Update(absl::InvalidArgumentError(
      absl::StrCat(PathOf(field), " is ", Show(Peek(field)), "; ", advice)));
}

void FieldReader::RefuseUnread() {
  for (const auto& item : object_.items()) {
    if (item.value().is_null() || read_.contains(item.key())) continue;
    error_.Update(absl::InvalidArgumentError(
        absl::StrCat("Tidings does not support ", Quote(PathOf(item.key())), "; remove it")));
  }
}

std::string FieldReader::PathOf(const std::string& field) const {
  return path_.empty() ? field : absl::StrCat(path_, ".", field);
}

const json& FieldReader::Peek(const std::string& field) const {
  const auto found = object_.find(field);
  return found == object_.end() ? Null() : *found;
}

const json* FieldReader::Take(const std::string& field, bool right_type, absl::string_view advice) {
  read_.insert(field);
  if (right_type) return &Peek(field);
  if (Has(field)) Refuse(field, advice);
  return nullptr;
}

}  // namespace tidings
