#include "operator/manifest/manifest_fields.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/quote.h"
#include "operator/manifest/duration.h"
#include "operator/manifest/nearest_name.h"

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

ManifestFields::ManifestFields(const json& object, std::optional<FieldError>& error,
                               std::vector<std::string> path)
    : object_(object), error_(error), path_(std::move(path)) {}

bool ManifestFields::Has(const std::string& field) {
  read_.insert(field);
  return !Peek(field).is_null();
}

ManifestFields ManifestFields::Object(const std::string& field) {
  const json* value = Take(field, Peek(field).is_object(), "it must be a map");
  return {value != nullptr ? *value : Null(), error_, PathOf(field)};
}

std::optional<std::string> ManifestFields::String(const std::string& field) {
  const json* value = Take(
      field, Peek(field).is_string(),
      Peek(field).is_structured() ? "it must be a string" : "it must be a string, so quote it");
  return value != nullptr ? std::optional(value->get<std::string>()) : std::nullopt;
}

std::optional<bool> ManifestFields::Bool(const std::string& field) {
  const json* value = Take(field, Peek(field).is_boolean(), "it must be true or false");
  return value != nullptr ? std::optional(value->get<bool>()) : std::nullopt;
}

std::optional<int64_t> ManifestFields::Int(const std::string& field, int64_t least, int64_t most) {
  const json& number = Peek(field);
  const bool fits =
      number.is_number_integer() && number.get<int64_t>() >= least && number.get<int64_t>() <= most;
  const json* value =
      Take(field, fits,
           number.is_number_integer()
               ? absl::StrCat("it must be a whole number from ", least, " to ", most)
           : number.is_string() ? "it must be a whole number, without quotes or a unit"
                                : "it must be a whole number");
  return value != nullptr ? std::optional(value->get<int64_t>()) : std::nullopt;
}

std::optional<absl::Duration> ManifestFields::Duration(const std::string& field) {
  const json& text = Peek(field);
  const std::optional<absl::Duration> duration =
      text.is_string() ? ParseManifestDuration(text.get<std::string>()) : std::nullopt;
  Take(field, duration.has_value(), "it must be a duration such as 7d, 1h30m or 600s");
  return duration;
}

std::optional<absl::Time> ManifestFields::Time(const std::string& field) {
  const json& text = Peek(field);
  absl::Time time;
  const bool valid = text.is_string() &&
                     absl::ParseTime(absl::RFC3339_full, text.get<std::string>(), &time, nullptr) &&
                     time > absl::InfinitePast() && time < absl::InfiniteFuture();
  Take(field, valid, "it must be an RFC 3339 time such as 2026-01-31T09:00:00Z");
  return valid ? std::optional(time) : std::nullopt;
}

std::map<std::string, std::string> ManifestFields::StringMap(const std::string& field) {
  ManifestFields reader = Object(field);
  std::map<std::string, std::string> strings;
  for (const auto& item : reader.object_.items()) {
    if (const auto value = reader.String(item.key())) strings[item.key()] = *value;
  }
  return strings;
}

void ManifestFields::Require(const std::string& field) {
  if (!Has(field)) Refuse(field, "set it");
}

void ManifestFields::Refuse(const std::string& field, absl::string_view advice) {
  if (error_) return;
  const std::vector<std::string> path = PathOf(field);
  error_ = {path, absl::StrCat(absl::CHexEscape(absl::StrJoin(path, ".")), " is ",
                               Show(Peek(field)), "; ", advice)};
}

void ManifestFields::RefuseUnsupported(std::initializer_list<const char*> fields) {
  for (const char* field : fields) {
    if (!Has(field) || error_) continue;
    const std::vector<std::string> path = PathOf(field);
    error_ = {path, absl::StrCat("Tidings does not support ", Quote(absl::StrJoin(path, ".")),
                                 "; remove it")};
  }
}

void ManifestFields::Ignore(std::initializer_list<const char*> fields) {
  read_.insert(fields.begin(), fields.end());
}

void ManifestFields::RefuseUnread() {
  for (const auto& item : object_.items()) {
    if (error_ && error_->unknown_field) return;
    if (item.value().is_null() || read_.contains(item.key())) continue;
    const std::vector<std::string> path = PathOf(item.key());
    const std::vector<std::string> known(read_.begin(), read_.end());
    error_ = {path,
              absl::StrCat("unknown field ", Quote(absl::StrJoin(path, ".")), "; ",
                           SuggestName(item.key(), known)),
              /*unknown_field=*/true};
  }
}

std::vector<std::string> ManifestFields::PathOf(const std::string& field) const {
  std::vector<std::string> path = path_;
  path.push_back(field);
  return path;
}

const json& ManifestFields::Peek(const std::string& field) const {
  const auto found = object_.find(field);
  return found == object_.end() ? Null() : *found;
}

const json* ManifestFields::Take(const std::string& field, bool right_type,
                                 absl::string_view advice) {
  read_.insert(field);
  if (right_type) return &Peek(field);
  if (Has(field)) Refuse(field, advice);
  return nullptr;
}

}  // namespace tidings
