#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/files/node.h"
#include "operator/manifest/manifest.h"

namespace tidings::cli {

// A valid manifest, and where it was written.
struct ManifestFile {
  Manifest manifest;
  std::string file;
  NodePtr source;

  // "FILE:LINE" of the field that `path` leads to, or of as much of the way as was written.
  std::string Where(const std::vector<std::string>& path = {}) const;
};

// The manifests of several files. Each error and note starts with its file.
class ManifestFiles {
 public:
  // `name_space` is for manifests that have none. If `only_that`, another is an error.
  ManifestFiles(std::string name_space, bool only_that)
      : name_space_(std::move(name_space)), only_that_(only_that) {}

  // `path` is a file, a folder of .yaml, .yml and .json files, or "-" for standard input.
  void AddPath(const std::string& path, bool recursive, const std::stop_token& stop);
  void AddText(const std::string& file, std::string bytes);

  // In the order written, and one for each resource.
  const std::vector<ManifestFile>& manifests() const { return manifests_; }
  const std::vector<std::string>& errors() const { return errors_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  using Skipped = std::map<std::string, int>;  // By kind.

  void AddFile(const std::string& path, const std::stop_token& stop);
  void AddDocument(const std::string& file, const NodePtr& source, const Node* list,
                   Skipped& skipped);
  void Keep(ManifestFile manifest);

  const std::string name_space_;
  const bool only_that_;
  std::vector<ManifestFile> manifests_;
  std::map<ManifestId, size_t> index_by_id_;
  std::map<std::string, size_t> index_by_resource_;
  std::vector<std::string> errors_;
  std::vector<std::string> notes_;
};

}  // namespace tidings::cli
