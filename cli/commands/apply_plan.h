#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/files/manifest_files.h"
#include "operator/reconcile/plan.h"

// What `apply` decides, as pure functions. Each error starts with a file and a line.

namespace tidings::cli {

// The values that the broker would refuse, by its own rules.
std::vector<std::string> CheckValues(const std::vector<ManifestFile>& files);

// The full names of the resources that the manifests are or refer to.
std::map<std::string, Kind> NamesToRead(const std::vector<ManifestFile>& files);

struct Step {
  const ManifestFile* file;
  Plan plan;
  // Why the seek cannot be done. That is an error only if its id is still unused.
  std::string seek_obstacle = {};
};

struct ApplyPlan {
  std::vector<Step> steps;  // Topics, then subscriptions, then snapshots.
  std::vector<std::string> errors;
  std::vector<std::string> notes;
};

// `existing` has those of NamesToRead that the broker has. A reference by name means the manifest
// of that name in `files`, or else the resource with that id.
ApplyPlan PlanApply(const std::vector<ManifestFile>& files,
                    const std::map<std::string, Resource>& existing);

// An API field as a manifest names it: retry_policy becomes retryPolicy.
std::string ManifestFieldName(absl::string_view api_field);

}  // namespace tidings::cli
