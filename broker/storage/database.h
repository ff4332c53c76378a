#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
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
  kCatalog = 'c',         // id
  kPartitions = 'p',      // shard, topic[, cursor[, chunk]]
  kRecords = 'r',         // shard, topic, last offset
  kSegmentRecords = 's',  // segment, position
  kSegmentUsage = 'u',    // segment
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
  static absl::StatusOr<std::unique_ptr<Database>> Open(Disk& disk, const std::string& path,
                                                        bool create);
  ~Database();

  // False if there is no such row.
  absl::StatusOr<bool> Get(absl::string_view key, google::protobuf::MessageLite& row) const;

  RowIterator Rows(absl::string_view prefix) const;
  absl::Status ForEach(
      absl::string_view prefix,
      absl::FunctionRef<absl::Status(absl::string_view key, absl::string_view value)> visit) const;

  // Returns once the batch is synced.
  absl::Status Write(Batch& batch);

 private:
  explicit Database(rocksdb::DB* db);

  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace tidings
