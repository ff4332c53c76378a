#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "broker/storage/database.h"
#include "broker/storage/disk.h"
#include "broker/storage/segments.h"
#include "broker/storage/storage.pb.h"

namespace rocksdb {
class FileLock;
}  // namespace rocksdb

namespace tidings {

// A broker's data folder, locked for as long as this lives.
class Volume {
 public:
  struct Options {
    std::string path;  // An existing folder.

    // For a new volume. If it is given, an existing one has to agree.
    std::optional<uint32_t> shards{};
    uint32_t segment_bytes = 64 << 20;
  };

  static constexpr uint32_t kDefaultShards = 4;

  // Makes a volume in the folder if it has none. Refuses one that is in use, of another format, or
  // incomplete.
  static absl::StatusOr<std::unique_ptr<Volume>> Open(Disk& disk, const Options& options);
  ~Volume();

  const stored::Identity& identity() const { return identity_; }
  const Segments& segments() const { return segments_; }
  Database& database() { return *database_; }

  absl::StatusOr<uint64_t> FreeBytes() const;

 private:
  Volume(Disk& disk, const Options& options);

  absl::Status Lock();
  absl::Status Create(uint32_t shards);
  absl::Status Load();

  Disk& disk_;
  const std::string path_;
  rocksdb::FileLock* lock_ = nullptr;
  Segments segments_;
  std::unique_ptr<Database> database_;
  stored::Identity identity_;
};

}  // namespace tidings
