#pragma once

#include <string>
#include <vector>

#include "operator/manifest/resource.h"
#include "tidings/v1/admin.pb.h"

namespace tidings::cli {

// `resources` are of one kind, and not empty. Names in `project` show as their ids. A subscription
// that `backlogs` lacks shows its backlog as unknown.
std::string FormatResources(const std::vector<Resource>& resources, const std::string& project,
                            const v1::BacklogUpdate& backlogs);

}  // namespace tidings::cli
