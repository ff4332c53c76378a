#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/target.h"
#include "cli/command_line/command.h"
#include "cli/files/manifest_files.h"

// What `apply` and `delete` share.

namespace tidings::cli {

std::vector<Flag> ManifestFlags();

// The manifests that those flags name. Their notes and errors go to standard error.
absl::StatusOr<std::vector<ManifestFile>> LoadManifests(const Arguments& arguments,
                                                        const Target& target,
                                                        const std::stop_token& stop);

// Shows a screenful of them, and how many more there are.
void NoteTheFirst(const std::vector<std::string>& lines);

// Shows `errors`, and fails if there are any.
absl::Status RefuseIfAny(const std::vector<std::string>& errors);

// A line of the result, as in "topic shop/orders created (dry run)".
std::string ResultLine(Kind kind, const std::string& name, absl::string_view result,
                       const Arguments& arguments);

}  // namespace tidings::cli
