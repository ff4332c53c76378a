#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace tidings {

// Files and folders in memory, and how much of them would survive a power loss. Paths are absolute.
// Not thread-safe.
class DiskImage {
 public:
  struct File {
    std::string bytes;
    size_t synced = 0;
    bool preallocated = false;
  };
  using FilePtr = std::shared_ptr<File>;

  // Null if there is none. A folder is an empty file that has others under its path.
  FilePtr Find(const std::string& path) const;
  std::vector<std::string> Children(const std::string& folder) const;

  FilePtr Create(const std::string& path);
  void Remove(const std::string& path);
  void Rename(const std::string& from, const std::string& to);
  void SyncFolder(const std::string& folder);

  // What a new process finds once this one is killed: everything, but no more of it synced.
  DiskImage AfterKill() const;

  // One of the outcomes of a power loss. Each folder keeps the first few of its unsynced changes,
  // and each file the first few of its unsynced bytes. In a preallocated file, any sectors of those
  // can be zeros or noise.
  DiskImage AfterPowerLoss(std::mt19937_64& random) const;

  size_t TotalBytes() const;

 private:
  using Names = std::map<std::string, FilePtr>;

  // Changes that reach the disk together. A null file removes the name.
  using Change = Names;

  static void Apply(const Change& change, Names& names);
  void Make(Change change);

  Names names_;
  Names durable_names_;
  std::map<std::string, std::vector<Change>> unsynced_;  // By folder.
};

}  // namespace tidings
