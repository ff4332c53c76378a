#include "operator/kube/json.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"

namespace tidings::kube {

const Json& At(const Json& json, absl::string_view path) {
  static const Json kNull;
  const Json* value = &json;
  for (const absl::string_view field : absl::StrSplit(path, '.')) {
    const auto found = value->find(std::string(field));
    if (found == value->end()) return kNull;
    value = &*found;
  }
  return *value;
}

std::string StringAt(const Json& json, absl::string_view path) {
  const Json& value = At(json, path);
  return value.is_string() ? value.get<std::string>() : "";
}

int64_t IntAt(const Json& json, absl::string_view path) {
  const Json& value = At(json, path);
  return value.is_number_integer() ? value.get<int64_t>() : 0;
}

Json ParseObject(absl::string_view text) {
  Json json = Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return nullptr;
  return json;
}

std::string Serialize(const Json& json) {
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::string MicroTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone());
}

}  // namespace tidings::kube
