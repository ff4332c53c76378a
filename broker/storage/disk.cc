#include "broker/storage/disk.h"

#include <rocksdb/env.h>

#include "absl/strings/str_cat.h"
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

absl::StatusOr<std::vector<std::string>> ListFolder(Disk& disk, const std::string& path) {
  std::vector<std::string> names;
  const rocksdb::Status status = disk.GetChildren(path, &names);
  // RocksDB says the same of a folder that it may not read as of a missing one.
  if (status.IsNotFound()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot read the folder ", path, "; check its owner and permissions"));
  }
  RETURN_IF_ERROR(FromDisk(status));
  return names;
}

absl::Status CreateEmptyFile(Disk& disk, const std::string& path) {
  std::unique_ptr<rocksdb::WritableFile> file;
  RETURN_IF_ERROR(FromDisk(disk.NewWritableFile(path, &file, {})));
  return FromDisk(file->Close());
}

absl::Status DeleteTree(Disk& disk, const std::string& path) {
  const rocksdb::Status as_file = disk.DeleteFile(path);
  std::vector<std::string> names;
  if (as_file.ok() || !disk.GetChildren(path, &names).ok()) return FromDisk(as_file);
  for (const std::string& name : names) {
    RETURN_IF_ERROR(DeleteTree(disk, absl::StrCat(path, "/", name)));
  }
  return FromDisk(disk.DeleteDir(path));
}

}  // namespace tidings
