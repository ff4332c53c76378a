#pragma once

#include <string>

#include "operator/manifest/resource.h"

namespace tidings::cli {

// A YAML document that, applied, leaves `resource` as it is. Fields at their defaults are left out.
// A snapshot does not know its `subscription`, so the caller names one of its topic.
std::string WriteManifest(const Resource& resource, const std::string& subscription = "");

}  // namespace tidings::cli
