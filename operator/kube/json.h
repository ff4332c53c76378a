#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace tidings::kube {

using Json = nlohmann::json;

// Readers that never throw. `path` is field names joined by dots, as in "metadata.name". What is
// missing or of another type reads as null, "" or 0.
const Json& At(const Json& json, absl::string_view path);
std::string StringAt(const Json& json, absl::string_view path);
int64_t IntAt(const Json& json, absl::string_view path);

// Null unless `text` is a JSON object.
Json ParseObject(absl::string_view text);

// Replaces bytes that are not UTF-8.
std::string Serialize(const Json& json);

// The time of an event or a Lease, which must have exactly six decimals.
std::string MicroTime(absl::Time time);

}  // namespace tidings::kube
