#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "broker/storage/database.h"
#include "broker/storage/disk.h"
#include "broker/storage/ids.h"
#include "broker/storage/segments.h"
#include "broker/storage/storage.pb.h"

namespace rocksdb {
class FileLock;
}  // namespace rocksdb

namespace tidings {

// A broker's data folder, locked for as long as this lives. Thread-safe.
class Volume {
 public:
  struct Options {
    std::string path;  // An existing folder.

    // For a new volume. If it is given, an existing one has to agree.
    std::optional<uint32_t> shards{};
    uint32_t segment_bytes = 64 << 20;

    // The free space that is kept for all but publishes.
    uint64_t reserve_bytes = 256 << 20;

    // Whose volume it is. An existing one has to agree.
    NodeId node{};

    // For a new volume. Random if it is not given.
    std::optional<MemberId> member_id{};
  };

  static constexpr uint32_t kDefaultShards = 4;

  // Makes a volume in the folder if it has none. One that is damaged or incomplete is DATA_LOSS,
  // and nothing else is. Also refuses one that is in use, of another format, or another node's.
  static absl::StatusOr<std::unique_ptr<Volume>> Open(Disk& disk, const Options& options);
  ~Volume();

  // Moves the data of a volume that is not open into a new `damaged-N` in its folder, so that the
  // next Open makes a new one. If this is interrupted, Open is DATA_LOSS until it is called again.
  static absl::Status SetAside(Disk& disk, const std::string& path);

  // As of Open. A new volume has cluster id 0.
  const stored::Identity& identity() const { return identity_; }
  const Segments& segments() const { return segments_; }
  Database& database() { return *database_; }

  // Returns once it is synced. The member id cannot change, since it seeds the log's checksums.
  absl::Status SaveIdentity(const stored::Identity& identity);

  // Makes each later Open DATA_LOSS.
  absl::Status MarkDamaged();

  // Whether the folder had a `damaged-N` at Open.
  bool has_set_aside() const { return has_set_aside_; }
  absl::Status DeleteSetAside();

  // The free bytes less the reserve, so negative when the disk is nearly full.
  absl::StatusOr<int64_t> Room() const;

 private:
  Volume(Disk& disk, const Options& options);

  absl::Status Lock();
  absl::Status Create(const Options& options, const std::vector<std::string>& names);
  absl::Status Load(const std::vector<std::string>& names);
  absl::Status CheckFormat() const;
  absl::Status CheckAgainst(const Options& options) const;
  absl::Status OpenIndex(bool create);
  std::string PathOf(absl::string_view name) const;

  Disk& disk_;
  const std::string path_;
  rocksdb::FileLock* lock_ = nullptr;
  Segments segments_;
  std::unique_ptr<Database> database_;
  stored::Identity identity_;
  bool has_set_aside_ = false;
};

}  // namespace tidings
