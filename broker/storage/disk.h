#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rocksdb {
class Env;
class Status;
}  // namespace rocksdb

namespace tidings {

// Every file is reached through RocksDB's Env, so one simulated disk covers our files and its own.
using Disk = rocksdb::Env;

Disk& RealDisk();

// A missing file is NOT_FOUND, and corruption is DATA_LOSS.
absl::Status FromDisk(const rocksdb::Status& status);

// Makes the names in a folder survive a power loss.
absl::Status SyncFolder(Disk& disk, const std::string& path);

// The names in a folder that is known to exist.
absl::StatusOr<std::vector<std::string>> ListFolder(Disk& disk, const std::string& path);

// Syncs nothing.
absl::Status CreateEmptyFile(Disk& disk, const std::string& path);

// Deletes a file, or a folder with all that is in it. Syncs nothing.
absl::Status DeleteTree(Disk& disk, const std::string& path);

}  // namespace tidings
