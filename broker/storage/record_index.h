#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/status/statusor.h"
#include "broker/runtime/executor.h"
#include "broker/storage/database.h"
#include "broker/storage/frame.h"
#include "broker/storage/ids.h"
#include "broker/storage/storage.pb.h"

namespace tidings {

// A topic has at most one partition on a shard.
struct PartitionKey {
  GroupId shard;
  TopicId topic;
};

inline Offset EndOf(const stored::Record& record) {
  return record.first_offset() + record.sizes_size();
}

inline LogPosition PositionOf(const stored::Record& record) {
  return {record.segment(), record.position()};
}

// The size of all the partition's messages before `offset`, which is in the record or at its end.
uint64_t BytesBefore(const stored::Record& record, Offset offset);

// Replaces the record that holds the offset, if it is damaged.
using RecordMender = std::function<void(PartitionKey, Offset, Done)>;

// Looks up one partition's records, as they were when it was made. It waits for the disk.
class RecordFinder {
 public:
  RecordFinder(const Database& database, PartitionKey partition);

  // The record that holds `offset`, or else the next one, or else null. Valid until the next call.
  absl::StatusOr<const stored::Record*> AtOrAfter(Offset offset);

  // The record that holds `offset`, or else NOT_FOUND.
  absl::StatusOr<const stored::Record*> At(Offset offset);

 private:
  const PartitionKey partition_;
  RowIterator rows_;
  stored::Record record_;
  Offset sought_ = 0;
};

// Calls visit(first, end) for the records of one ordering key that reach past `from`, in order,
// until it returns false. It waits for the disk.
absl::Status ForEachRecordOfKey(const Database& database, PartitionKey partition, uint64_t key,
                                Offset from, absl::FunctionRef<bool(Offset, Offset)> visit);

// Changes the index of records, and counts what each segment still holds. The counts include
// batches that are not written yet. Not thread-safe: the checkpoint's executor owns it.
class RecordIndex {
 public:
  struct Entry {
    PartitionKey partition;
    stored::Record record;
  };

  explicit RecordIndex(Database& database) : database_(database) {}
  absl::Status Load();

  void Add(PartitionKey partition, const stored::Record& record, Batch& batch);
  void Remove(PartitionKey partition, const stored::Record& record, Batch& batch);

  // Writes a batch that Add and Remove have filled, with the counts that they changed.
  absl::Status Write(Batch& batch);

  // The index's own row for the same messages.
  absl::StatusOr<std::optional<stored::Record>> Find(PartitionKey partition,
                                                     const stored::Record& record) const;
  // The records in one segment from a place on, up to about `max_bytes`.
  absl::StatusOr<std::vector<Entry>> InSegment(LogPosition from, size_t max_bytes) const;
  // Those that have records on the shard.
  absl::StatusOr<std::vector<TopicId>> Topics(GroupId shard) const;

  // By segment. One that holds no record is absent.
  const std::map<uint64_t, uint64_t>& live_bytes() const { return live_bytes_; }
  const Database& database() const { return database_; }

 private:
  Database& database_;
  std::map<uint64_t, uint64_t> live_bytes_;
  absl::btree_set<uint64_t> changed_segments_;
};

}  // namespace tidings
