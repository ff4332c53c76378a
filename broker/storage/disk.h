#pragma once

#include <string>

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

}  // namespace tidings
