#include "broker/storage/volume.h"

#include <rocksdb/env.h>

#include <algorithm>
#include <limits>

#include "absl/algorithm/container.h"
#include "absl/random/random.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/check.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Names = std::vector<std::string>;

constexpr absl::string_view kFormatPrefix = "tidings-data ";
constexpr uint64_t kFormatVersion = 3;

// The names in a data folder.
constexpr char kFormat[] = "FORMAT";
constexpr char kFormatDraft[] = "FORMAT.new";
constexpr char kIndex[] = "index";
constexpr char kSegments[] = "segments";
constexpr char kDamageMark[] = "DAMAGED";
constexpr char kSetAsidePrefix[] = "damaged-";

// An empty file, whose name ends in a number of batches that the index must have. Damage to
// RocksDB's log takes the index back in time, and replaying ours does not restore the identity.
constexpr char kWitnessPrefix[] = "WITNESS-";

bool Has(const Names& names, absl::string_view name) { return absl::c_linear_search(names, name); }

bool IsData(absl::string_view name) {
  return name == kFormat || name == kIndex || name == kSegments ||
         absl::StartsWith(name, kWitnessPrefix);
}

std::optional<uint64_t> NumberAfter(absl::string_view prefix, absl::string_view text) {
  uint64_t number = 0;
  if (!absl::ConsumePrefix(&text, prefix) || !absl::SimpleAtoi(text, &number)) return std::nullopt;
  return number;
}

// 0 if there is none.
uint64_t HighestAfter(absl::string_view prefix, const Names& names) {
  uint64_t highest = 0;
  for (const std::string& name : names) {
    highest = std::max(highest, NumberAfter(prefix, name).value_or(0));
  }
  return highest;
}

MemberId RandomMemberId(NodeId node) {
  constexpr uint64_t kLimit = std::numeric_limits<uint64_t>::max() / kMaxNodes;
  return absl::Uniform<uint64_t>(absl::BitGen(), 1, kLimit) * kMaxNodes + Raw(node);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Volume>> Volume::Open(Disk& disk, const Options& options) {
  std::unique_ptr<Volume> volume(new Volume(disk, options));
  RETURN_IF_ERROR(volume->Lock());
  // What follows depends on these names, which a process that was killed can have left unsynced.
  RETURN_IF_ERROR(SyncFolder(disk, options.path));
  ASSIGN_OR_RETURN(const Names names, ListFolder(disk, options.path));
  if (Has(names, kDamageMark)) {
    return absl::DataLossError(
        absl::StrCat(volume->PathOf(kDamageMark), " says that an earlier run found damage"));
  }
  RETURN_IF_ERROR(Has(names, kFormat) ? volume->Load(names) : volume->Create(options, names));
  RETURN_IF_ERROR(volume->CheckAgainst(options));
  volume->segments_.salt = volume->identity_.member_id();
  volume->has_set_aside_ = HighestAfter(kSetAsidePrefix, names) > 0;
  return volume;
}

Volume::Volume(Disk& disk, const Options& options)
    : disk_(disk),
      path_(options.path),
      segments_{.disk = &disk,
                .folder = PathOf(kSegments),
                .target_bytes = options.segment_bytes,
                .reserve_bytes = options.reserve_bytes} {}

Volume::~Volume() {
  database_.reset();
  if (lock_ != nullptr) disk_.UnlockFile(lock_).PermitUncheckedError();
}

// The mark is made first and moved last, so a volume that is half moved never opens.
absl::Status Volume::SetAside(Disk& disk, const std::string& path) {
  Volume volume(disk, {.path = path});
  RETURN_IF_ERROR(volume.Lock());
  RETURN_IF_ERROR(volume.MarkDamaged());
  ASSIGN_OR_RETURN(const Names names, ListFolder(disk, path));

  // A folder that an interrupted call began has none of the names that are still here.
  const uint64_t highest = HighestAfter(kSetAsidePrefix, names);
  bool resume = false;
  if (highest > 0) {
    ASSIGN_OR_RETURN(const Names moved,
                     ListFolder(disk, volume.PathOf(absl::StrCat(kSetAsidePrefix, highest))));
    resume = absl::c_none_of(moved, [&](const std::string& name) { return Has(names, name); });
  }
  const std::string folder = volume.PathOf(absl::StrCat(kSetAsidePrefix, highest + !resume));
  RETURN_IF_ERROR(FromDisk(disk.CreateDirIfMissing(folder)));
  RETURN_IF_ERROR(SyncFolder(disk, path));

  const auto move = [&](absl::string_view name) {
    RETURN_IF_ERROR(
        FromDisk(disk.RenameFile(volume.PathOf(name), absl::StrCat(folder, "/", name))));
    RETURN_IF_ERROR(SyncFolder(disk, folder));
    return SyncFolder(disk, path);
  };
  for (const std::string& name : names) {
    if (IsData(name)) RETURN_IF_ERROR(move(name));
  }
  return move(kDamageMark);
}

absl::Status Volume::SaveIdentity(const stored::Identity& identity) {
  CHECK(identity.member_id() == identity_.member_id());
  ASSIGN_OR_RETURN(const Names earlier, ListFolder(disk_, path_));
  Batch batch;
  batch.Put(Key(Table::kIdentity), identity);
  RETURN_IF_ERROR(database_->Write(batch));
  RETURN_IF_ERROR(
      CreateEmptyFile(disk_, PathOf(absl::StrCat(kWitnessPrefix, database_->batches()))));
  RETURN_IF_ERROR(SyncFolder(disk_, path_));
  for (const std::string& name : earlier) {
    if (absl::StartsWith(name, kWitnessPrefix)) RETURN_IF_ERROR(DeleteTree(disk_, PathOf(name)));
  }
  return absl::OkStatus();
}

absl::Status Volume::MarkDamaged() {
  RETURN_IF_ERROR(CreateEmptyFile(disk_, PathOf(kDamageMark)));
  return SyncFolder(disk_, path_);
}

absl::Status Volume::DeleteSetAside() {
  ASSIGN_OR_RETURN(const Names names, ListFolder(disk_, path_));
  for (const std::string& name : names) {
    if (NumberAfter(kSetAsidePrefix, name)) RETURN_IF_ERROR(DeleteTree(disk_, PathOf(name)));
  }
  return SyncFolder(disk_, path_);
}

absl::StatusOr<int64_t> Volume::Room() const {
  uint64_t bytes = 0;
  RETURN_IF_ERROR(FromDisk(disk_.GetFreeSpace(path_, &bytes)));
  return static_cast<int64_t>(bytes) - static_cast<int64_t>(segments_.reserve_bytes);
}

absl::Status Volume::Lock() {
  const rocksdb::Status status = disk_.LockFile(PathOf("LOCK"), &lock_);
  if (status.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot lock ", path_, ": it is in use by another broker, or not writable (",
                   status.ToString(), "); stop that broker, or choose another --data-dir"));
}

// The draft of FORMAT comes first and is renamed last. So whatever lies beside a draft is from a
// creation that a crash interrupted, and can go.
absl::Status Volume::Create(const Options& options, const Names& names) {
  for (const std::string& name : names) {
    if (!IsData(name)) continue;
    if (!Has(names, kFormatDraft)) {
      return absl::DataLossError(absl::StrCat(path_, " holds data but no FORMAT file"));
    }
    RETURN_IF_ERROR(DeleteTree(disk_, PathOf(name)));
  }
  const std::string format = absl::StrCat(kFormatPrefix, kFormatVersion, "\n");
  RETURN_IF_ERROR(FromDisk(
      rocksdb::WriteStringToFile(&disk_, format, PathOf(kFormatDraft), /*should_sync=*/true)));
  RETURN_IF_ERROR(SyncFolder(disk_, path_));

  RETURN_IF_ERROR(FromDisk(disk_.CreateDirIfMissing(segments_.folder)));
  RETURN_IF_ERROR(CreateEmptyFile(disk_, segments_.PathOf(1)));  // The first spare.
  RETURN_IF_ERROR(SyncFolder(disk_, segments_.folder));

  RETURN_IF_ERROR(OpenIndex(/*create=*/true));
  identity_.set_member_id(options.member_id ? *options.member_id : RandomMemberId(options.node));
  identity_.set_shards(options.shards.value_or(kDefaultShards));
  Batch batch;
  batch.Put(Key(Table::kIdentity), identity_);
  RETURN_IF_ERROR(database_->Write(batch));

  RETURN_IF_ERROR(SyncFolder(disk_, path_));
  RETURN_IF_ERROR(FromDisk(disk_.RenameFile(PathOf(kFormatDraft), PathOf(kFormat))));
  return SyncFolder(disk_, path_);
}

absl::Status Volume::Load(const Names& names) {
  RETURN_IF_ERROR(CheckFormat());
  for (const char* folder : {kSegments, kIndex}) {
    if (!Has(names, folder)) return absl::DataLossError(PathOf(folder) + " is missing");
    // To RocksDB, files that it may not see are missing.
    RETURN_IF_ERROR(ListFolder(disk_, PathOf(folder)).status());
  }
  RETURN_IF_ERROR(OpenIndex(/*create=*/false));
  ASSIGN_OR_RETURN(const bool found, database_->Get(Key(Table::kIdentity), identity_));
  if (!found || database_->batches() < HighestAfter(kWitnessPrefix, names)) {
    return absl::DataLossError(PathOf(kIndex) + " is damaged: it has lost the volume's identity");
  }
  return absl::OkStatus();
}

absl::Status Volume::CheckFormat() const {
  std::string contents;
  RETURN_IF_ERROR(FromDisk(rocksdb::ReadFileToString(&disk_, PathOf(kFormat), &contents)));
  const absl::string_view format = absl::StripAsciiWhitespace(contents);
  const uint64_t version = NumberAfter(kFormatPrefix, format).value_or(0);
  if (version == kFormatVersion) return absl::OkStatus();
  if (version == 0) return absl::DataLossError(PathOf(kFormat) + " is damaged");
  return absl::FailedPreconditionError(
      absl::StrCat(PathOf(kFormat), " names the unknown format version ", Quote(format),
                   ", and this broker reads ", Quote(absl::StrCat(kFormatPrefix, kFormatVersion)),
                   "; run the release that wrote it"));
}

absl::Status Volume::CheckAgainst(const Options& options) const {
  if (const NodeId owner = NodeOf(identity_.member_id()); owner != options.node) {
    return absl::FailedPreconditionError(absl::StrCat(
        "--node-id is ", Raw(options.node), ", but ", path_, " is the volume of node ", Raw(owner),
        "; use --node-id ", Raw(owner), ", or give this broker its own --data-dir"));
  }
  if (const uint32_t shards = identity_.shards(); options.shards.value_or(shards) != shards) {
    return absl::FailedPreconditionError(
        absl::StrCat("--shards is ", *options.shards, ", but ", path_, " was made with ", shards,
                     " and the number cannot change; use ", shards, " or leave it out"));
  }
  return absl::OkStatus();
}

absl::Status Volume::OpenIndex(bool create) {
  // RocksDB's log grows to this size, which has to fit in the reserve with room to spare.
  const size_t buffer_bytes = std::clamp<size_t>(segments_.reserve_bytes / 16, 1 << 20, 16 << 20);
  ASSIGN_OR_RETURN(database_, Database::Open(disk_, PathOf(kIndex), create, buffer_bytes));
  return absl::OkStatus();
}

std::string Volume::PathOf(absl::string_view name) const { return absl::StrCat(path_, "/", name); }

}  // namespace tidings
