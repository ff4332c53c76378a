#include "broker/storage/record_index.h"

#include <numeric>

#include "absl/strings/str_cat.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// Keyed by its last offset, a record is the first row at or after any offset in it.
std::string RecordKey(PartitionKey partition, Offset last) {
  return Key(Table::kRecords, {Raw(partition.shard), Raw(partition.topic), last});
}

std::string OrderingKey(PartitionKey partition, uint64_t key, Offset last) {
  return Key(Table::kKeyRecords, {Raw(partition.shard), Raw(partition.topic), key, last});
}

std::string PlaceKey(const stored::Record& record) {
  return Key(Table::kSegmentRecords, {record.segment(), record.position()});
}

uint64_t StoredBytes(const stored::Record& record) { return sizeof(FrameHeader) + record.length(); }

}  // namespace

uint64_t BytesBefore(const stored::Record& record, Offset offset) {
  CHECK(offset >= record.first_offset() && offset <= EndOf(record));
  const auto sizes = record.sizes().begin();
  return std::accumulate(sizes, sizes + static_cast<int>(offset - record.first_offset()),
                         record.bytes_before());
}

RecordFinder::RecordFinder(const Database& database, PartitionKey partition)
    : partition_(partition),
      rows_(database.Rows(Key(Table::kRecords, {Raw(partition.shard), Raw(partition.topic)}))) {}

absl::StatusOr<const stored::Record*> RecordFinder::AtOrAfter(Offset offset) {
  const bool forwards = rows_.Valid() && offset >= sought_;
  sought_ = offset;
  if (forwards && offset < EndOf(record_)) return &record_;
  if (forwards && offset == EndOf(record_)) {
    rows_.Next();
  } else {
    rows_.Seek(RecordKey(partition_, offset));
  }
  RETURN_IF_ERROR(rows_.status());
  if (!rows_.Valid()) return nullptr;
  RETURN_IF_ERROR(ParseRow(rows_.value(), record_));
  return &record_;
}

absl::StatusOr<const stored::Record*> RecordFinder::At(Offset offset) {
  ASSIGN_OR_RETURN(const stored::Record* record, AtOrAfter(offset));
  if (record != nullptr && record->first_offset() <= offset) return record;
  return absl::NotFoundError(absl::StrCat("the index has no message ", offset, " of topic ",
                                          Raw(partition_.topic), " on shard ",
                                          Raw(partition_.shard)));
}

absl::Status ForEachRecordOfKey(const Database& database, PartitionKey partition, uint64_t key,
                                Offset from, absl::FunctionRef<bool(Offset, Offset)> visit) {
  RowIterator rows =
      database.Rows(Key(Table::kKeyRecords, {Raw(partition.shard), Raw(partition.topic), key}));
  for (rows.Seek(OrderingKey(partition, key, from)); rows.Valid(); rows.Next()) {
    stored::Record start;
    RETURN_IF_ERROR(ParseRow(rows.value(), start));
    if (!visit(start.first_offset(), KeyNumber(rows.key(), 3) + 1)) break;
  }
  return rows.status();
}

absl::Status RecordIndex::Load() {
  return database_.ForEach(Key(Table::kSegmentUsage), [&](auto key, auto value) {
    stored::SegmentUsage usage;
    RETURN_IF_ERROR(ParseRow(value, usage));
    live_bytes_[KeyNumber(key, 0)] = usage.live_bytes();
    return absl::OkStatus();
  });
}

void RecordIndex::Add(PartitionKey partition, const stored::Record& record, Batch& batch) {
  const std::string key = RecordKey(partition, EndOf(record) - 1);
  batch.Put(key, record);
  batch.Put(PlaceKey(record), key);
  if (record.key() != 0) {
    stored::Record start;
    start.set_first_offset(record.first_offset());
    batch.Put(OrderingKey(partition, record.key(), EndOf(record) - 1), start);
  }
  live_bytes_[record.segment()] += StoredBytes(record);
  changed_segments_.insert(record.segment());
}

void RecordIndex::Remove(PartitionKey partition, const stored::Record& record, Batch& batch) {
  batch.Delete(RecordKey(partition, EndOf(record) - 1));
  batch.Delete(PlaceKey(record));
  if (record.key() != 0) batch.Delete(OrderingKey(partition, record.key(), EndOf(record) - 1));
  uint64_t& live = live_bytes_[record.segment()];
  CHECK(live >= StoredBytes(record));
  live -= StoredBytes(record);
  changed_segments_.insert(record.segment());
}

absl::Status RecordIndex::Write(Batch& batch) {
  for (const uint64_t segment : changed_segments_) {
    const std::string key = Key(Table::kSegmentUsage, {segment});
    stored::SegmentUsage usage;
    usage.set_live_bytes(live_bytes_.at(segment));
    if (usage.live_bytes() > 0) {
      batch.Put(key, usage);
    } else {
      batch.Delete(key);
      live_bytes_.erase(segment);
    }
  }
  changed_segments_.clear();
  return database_.Write(batch);
}

absl::StatusOr<std::optional<stored::Record>> RecordIndex::Find(
    PartitionKey partition, const stored::Record& record) const {
  stored::Record row;
  ASSIGN_OR_RETURN(const bool found, database_.Get(RecordKey(partition, EndOf(record) - 1), row));
  return found ? std::optional(std::move(row)) : std::nullopt;
}

absl::StatusOr<std::vector<TopicId>> RecordIndex::Topics(GroupId shard) const {
  RowIterator rows = database_.Rows(Key(Table::kRecords, {Raw(shard)}));
  std::vector<TopicId> topics;
  for (uint64_t next = 0; rows.Seek(Key(Table::kRecords, {Raw(shard), next})), rows.Valid();) {
    topics.push_back(TopicId{KeyNumber(rows.key(), 1)});
    next = Raw(topics.back()) + 1;
  }
  RETURN_IF_ERROR(rows.status());
  return topics;
}

absl::StatusOr<std::vector<RecordIndex::Entry>> RecordIndex::InSegment(LogPosition from,
                                                                       size_t max_bytes) const {
  const std::string prefix = Key(Table::kSegmentRecords, {from.segment});
  RowIterator rows = database_.Rows(prefix);
  std::vector<Entry> entries;
  size_t bytes = 0;
  rows.Seek(Key(Table::kSegmentRecords, {from.segment, from.position}));
  for (; rows.Valid() && bytes < max_bytes; rows.Next()) {
    Entry& entry = entries.emplace_back();
    entry.partition = {static_cast<GroupId>(KeyNumber(rows.value(), 0)),
                       TopicId{KeyNumber(rows.value(), 1)}};
    ASSIGN_OR_RETURN(const bool found, database_.Get(rows.value(), entry.record));
    if (!found) return absl::DataLossError("the index has lost a record that a segment holds");
    bytes += StoredBytes(entry.record);
  }
  RETURN_IF_ERROR(rows.status());
  return entries;
}

}  // namespace tidings
