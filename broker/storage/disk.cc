#include "broker/storage/disk.h"

#include <rocksdb/env.h>

#include "common/status_macros.h"

namespace tidings {

Disk& RealDisk() { return *rocksdb::Env::Default(); }

absl::Status FromDisk(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNotFound() || status.IsPathNotFound()) return absl::NotFoundError(status.ToString());
  if (status.IsCorruption()) return absl::DataLossError(status.ToString());
  return absl::InternalError(status.ToString());
}

absl::Status SyncFolder(Disk& disk, const std::string& path) {
  std::unique_ptr<rocksdb::Directory> folder;
  RETURN_IF_ERROR(FromDisk(disk.NewDirectory(path, &folder)));
  RETURN_IF_ERROR(FromDisk(folder->Fsync()));
  return FromDisk(folder->Close());
}

}  // namespace tidings
