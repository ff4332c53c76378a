#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace tidings::cli {

// One YAML document, from its "---" on. `value` holds maps, strings, numbers and booleans.
std::string WriteYaml(const nlohmann::ordered_json& value);

}  // namespace tidings::cli
