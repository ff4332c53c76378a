#include "broker/storage/volume.h"

#include <rocksdb/env.h>

#include <limits>

#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::string_view kFormat = "tidings-data 1";

uint64_t RandomId() {
  return absl::Uniform<uint64_t>(absl::BitGen(), 1, std::numeric_limits<uint64_t>::max());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Volume>> Volume::Open(Disk& disk, const Options& options) {
  std::unique_ptr<Volume> volume(new Volume(disk, options));
  RETURN_IF_ERROR(volume->Lock());
  if (disk.FileExists(options.path + "/FORMAT").IsNotFound()) {
    RETURN_IF_ERROR(volume->Create(options.shards.value_or(kDefaultShards)));
  } else {
    RETURN_IF_ERROR(volume->Load());
  }
  const uint32_t shards = volume->identity_.shards();
  if (options.shards.value_or(shards) != shards) {
    return absl::FailedPreconditionError(
        absl::StrCat("--shards is ", *options.shards, ", but ", options.path, " was made with ",
                     shards, " and the number cannot change; use ", shards, " or leave it out"));
  }
  volume->segments_.salt = volume->identity_.member_id();
  return volume;
}

Volume::Volume(Disk& disk, const Options& options)
    : disk_(disk),
      path_(options.path),
      segments_{
          .disk = &disk, .folder = path_ + "/segments", .target_bytes = options.segment_bytes} {}

Volume::~Volume() {
  database_.reset();
  if (lock_ != nullptr) disk_.UnlockFile(lock_).PermitUncheckedError();
}

absl::StatusOr<uint64_t> Volume::FreeBytes() const {
  uint64_t bytes = 0;
  RETURN_IF_ERROR(FromDisk(disk_.GetFreeSpace(path_, &bytes)));
  return bytes;
}

absl::Status Volume::Lock() {
  const rocksdb::Status status = disk_.LockFile(path_ + "/LOCK", &lock_);
  if (status.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot lock ", path_, ": it is in use by another broker, or not writable (",
                   status.ToString(), "); stop that broker, or choose another --data-dir"));
}

// FORMAT comes last, and the first segment after it. So a folder without either holds no data, and
// a creation that a crash interrupted can start over.
absl::Status Volume::Create(uint32_t shards) {
  RETURN_IF_ERROR(FromDisk(disk_.CreateDirIfMissing(segments_.folder)));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> segments, segments_.List());
  if (!segments.empty()) {
    return absl::DataLossError(absl::StrCat(
        path_, " holds messages but no FORMAT file; restore the data folder from a copy"));
  }
  ASSIGN_OR_RETURN(database_, Database::Open(disk_, path_ + "/index", /*create=*/true));

  identity_.set_cluster_id(RandomId());
  identity_.set_member_id(RandomId());
  identity_.set_shards(shards);
  Batch batch;
  batch.Put(Key(Table::kIdentity), identity_);
  RETURN_IF_ERROR(database_->Write(batch));

  const std::string draft = path_ + "/FORMAT.new";
  RETURN_IF_ERROR(FromDisk(rocksdb::WriteStringToFile(&disk_, absl::StrCat(kFormat, "\n"), draft,
                                                      /*should_sync=*/true)));
  RETURN_IF_ERROR(SyncFolder(disk_, path_));
  RETURN_IF_ERROR(FromDisk(disk_.RenameFile(draft, path_ + "/FORMAT")));
  return SyncFolder(disk_, path_);
}

absl::Status Volume::Load() {
  std::string contents;
  RETURN_IF_ERROR(FromDisk(rocksdb::ReadFileToString(&disk_, path_ + "/FORMAT", &contents)));
  if (const absl::string_view format = absl::StripAsciiWhitespace(contents); format != kFormat) {
    return absl::FailedPreconditionError(absl::StrCat(
        path_, "/FORMAT names the unknown format version ", Quote(format),
        ", and this broker reads ", Quote(kFormat), "; run the release that wrote it"));
  }
  ASSIGN_OR_RETURN(database_, Database::Open(disk_, path_ + "/index", /*create=*/false));
  ASSIGN_OR_RETURN(const bool found, database_->Get(Key(Table::kIdentity), identity_));
  if (!found) {
    return absl::DataLossError(
        absl::StrCat(path_, "/index is damaged; restore the data folder from a copy"));
  }
  return SyncFolder(disk_, path_);
}

}  // namespace tidings
