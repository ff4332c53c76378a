#include "cli/commands/manifest_input.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/figures.h"
#include "common/status_macros.h"

namespace tidings::cli {

void NoteTheFirst(const std::vector<std::string>& lines) {
  constexpr size_t kShown = 20;
  for (size_t i = 0; i < std::min(lines.size(), kShown); ++i) Note(lines[i]);
  if (lines.size() > kShown)
    Note(absl::StrCat("and ", FormatCount(lines.size() - kShown), " more"));
}

std::vector<Flag> ManifestFlags() {
  return {{.name = "filename",
           .letter = 'f',
           .takes = Takes::kFile,
           .value_name = "PATH",
           .help = "A file, a folder, or - for standard input; may be repeated"},
          {.name = "recursive", .letter = 'R', .help = "Read sub-folders too"},
          {.name = "dry-run", .help = "Check and show what would be done, and change nothing"}};
}

absl::StatusOr<std::vector<ManifestFile>> LoadManifests(const Arguments& arguments,
                                                        const Target& target,
                                                        const std::stop_token& stop) {
  ManifestFiles files(target.project, /*only_that=*/arguments.Has("namespace"));
  for (const std::string& path : arguments.Values("filename")) {
    files.AddPath(path, arguments.Has("recursive"), stop);
  }
  if (stop.stop_requested()) return absl::CancelledError();
  NoteTheFirst(files.notes());
  RETURN_IF_ERROR(RefuseIfAny(files.errors()));
  if (files.manifests().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the input has no Topic, Subscription or Snapshot of ", kManifestApiVersion));
  }
  return files.manifests();
}

absl::Status RefuseIfAny(const std::vector<std::string>& errors) {
  if (errors.empty()) return absl::OkStatus();
  NoteTheFirst(errors);
  return absl::InvalidArgumentError(
      absl::StrCat(Counted(errors.size(), "error"), "; nothing was changed"));
}

std::string ResultLine(Kind kind, const std::string& name, absl::string_view result,
                       const Arguments& arguments) {
  return absl::StrCat(Noun(kind), " ", ShortName(name), " ", result,
                      arguments.Has("dry-run") ? " (dry run)\n" : "\n");
}

}  // namespace tidings::cli
