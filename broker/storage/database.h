#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "broker/storage/disk.h"
#include "google/protobuf/message_lite.h"

namespace rocksdb {
class DB;
class Iterator;
class WriteBatch;
}  // namespace rocksdb

namespace tidings {

// The first byte of a key. The comments give the numbers that follow it.
enum class Table : char {
  kIdentity = 'i',
  kReplayStart = 'l',
  kGroups = 'g',          // group
  kCopiedAhead = 'a',     // shard
  kCatalog = 'c',         // id
  kPartitions = 'p',      // shard[, topic[, cursor[, ...]]]
  kRecords = 'r',         // shard, topic, last offset
  kKeyRecords = 'k',      // shard, topic, ordering key, last offset
  kSegmentRecords = 's',  // segment, position
  kSegmentUsage = 'u',    // segment
  kLastBatch = 'w',       // batch. Database keeps this one itself.
};

// Keys sort by table, then by each number in turn.
std::string Key(Table table, std::initializer_list<uint64_t> numbers = {});
size_t KeyNumbers(absl::string_view key);
uint64_t KeyNumber(absl::string_view key, size_t index);

absl::Status ParseRow(absl::string_view value, google::protobuf::MessageLite& row);

// Changes that are written together or not at all.
class Batch {
 public:
  Batch();
  ~Batch();

  void Put(absl::string_view key, absl::string_view value);
  void Put(absl::string_view key, const google::protobuf::MessageLite& row);
  void Delete(absl::string_view key);

 private:
  friend class Database;
  std::unique_ptr<rocksdb::WriteBatch> changes_;
};

// The rows under one prefix, in order, as they were when it was made. Start with Seek.
class RowIterator {
 public:
  ~RowIterator();

  void Seek(absl::string_view key);
  void Next();

  // False at the end, and after an error.
  bool Valid() const;
  absl::Status status() const;
  absl::string_view key() const;
  absl::string_view value() const;

 private:
  friend class Database;
  struct State;
  explicit RowIterator(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// All that is stored besides the log. Thread-safe. Every call may wait for the disk.
class Database {
 public:
  // Damaged or missing files are DATA_LOSS, unless they only take it back to an earlier batch.
  // `buffer_bytes` of changes gather in memory, and in RocksDB's log, before they are compacted.
  static absl::StatusOr<std::unique_ptr<Database>> Open(Disk& disk, const std::string& path,
                                                        bool create, size_t buffer_bytes);
  ~Database();

  // False if there is no such row.
  absl::StatusOr<bool> Get(absl::string_view key, google::protobuf::MessageLite& row) const;

  RowIterator Rows(absl::string_view prefix) const;
  absl::Status ForEach(
      absl::string_view prefix,
      absl::FunctionRef<absl::Status(absl::string_view key, absl::string_view value)> visit) const;

  // Returns once the batch is synced.
  absl::Status Write(Batch& batch);

  // How many batches it has ever taken.
  uint64_t batches() const;

 private:
  explicit Database(rocksdb::DB* db);

  absl::Status CountBatches(const std::string& path);

  std::unique_ptr<rocksdb::DB> db_;

  mutable std::mutex write_mutex_;  // Guards all below.
  uint64_t batches_ = 0;
};

}  // namespace tidings
