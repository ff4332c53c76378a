#pragma once

#include <map>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace tidings {

// Files and folders in memory, and how much of them would survive a power loss. Paths are absolute.
// Not thread-safe.
class DiskImage {
 public:
  // Written from front to back. It can be longer than what has been written, and is zeros there.
  struct File {
    std::string bytes;
    size_t written = 0;
    size_t synced = 0;  // Of the written bytes.
    size_t synced_size = 0;
    bool preallocated = false;

    // From `synced` to here, a failed sync left the bytes in the cache only, for good.
    size_t stranded_end = 0;

    void Write(size_t position, std::string_view data);
    void Resize(size_t size);
    void Sync();
    void FailSync();
    void DropCache();
  };
  using FilePtr = std::shared_ptr<File>;

  // Null if there is none. A folder is an empty file that has others under its path.
  FilePtr Find(const std::string& path) const;
  std::vector<std::string> Children(const std::string& folder) const;

  FilePtr Create(const std::string& path);

  // Both take a folder's contents along.
  void Remove(const std::string& path);
  void Rename(const std::string& from, const std::string& to);

  void SyncFolder(const std::string& folder);

  // What a new process finds once this one is killed: everything, but no more of it synced.
  DiskImage AfterKill() const;

  // One of the outcomes of a power loss. Each folder keeps the first few of its unsynced changes,
  // and each file the first few of its unsynced bytes. In a preallocated file, any sectors of those
  // can be zeros or noise, and the size survives or not whatever becomes of the bytes.
  DiskImage AfterPowerLoss(std::mt19937_64& random) const;

  size_t TotalBytes() const;

 private:
  using Names = std::map<std::string, FilePtr>;

  // Changes that reach the disk together. A null file removes the name.
  using Change = Names;

  static void Apply(const Change& change, Names& names);
  void Make(const std::string& path, Change change);

  // What is at `path` and under it. Syncs the folders there, since their changes go by path.
  Names SettledTree(const std::string& path);

  Names names_;
  Names durable_names_;
  std::map<std::string, std::vector<Change>> unsynced_;  // By folder.
};

}  // namespace tidings
