#include "broker/partition/partition_rows.h"

#include "common/status_macros.h"

namespace tidings {
namespace {

template <typename... Numbers>
std::string RowKey(PartitionKey key, Numbers... numbers) {
  return Key(Table::kPartitions, {Raw(key.shard), Raw(key.topic), numbers...});
}

std::string RowOf(const Cursor& cursor) {
  stored::CursorState row = cursor.state;
  row.set_floor(cursor.acked.floor());
  return row.SerializeAsString();
}

void SaveChunks(PartitionKey key, CursorId id, const OffsetSet& before, const OffsetSet& now,
                Batch& batch) {
  for (const auto& [number, chunk] : before.chunks()) {
    if (!now.chunks().contains(number)) batch.Delete(RowKey(key, Raw(id), number));
  }
  for (const auto& [number, chunk] : now.chunks()) {
    const auto old = before.chunks().find(number);
    if (old == before.chunks().end() || old->second != chunk) {
      batch.Put(RowKey(key, Raw(id), number), OffsetSet::EncodeChunk(*chunk));
    }
  }
}

void DeleteCursor(PartitionKey key, CursorId id, const Cursor& before, Batch& batch) {
  batch.Delete(RowKey(key, Raw(id)));
  SaveChunks(key, id, before.acked, {}, batch);
}

}  // namespace

std::string ShardKey(GroupId shard) { return Key(Table::kPartitions, {Raw(shard)}); }

absl::Status LoadRow(absl::string_view key, absl::string_view row, ShardContents& contents) {
  if (KeyNumbers(key) == 1) return ParseRow(row, contents.state);
  Partition& partition = contents.partitions[TopicId{KeyNumber(key, 1)}];
  if (KeyNumbers(key) == 2) return ParseRow(row, partition.state);
  Cursor& cursor = partition.cursors[CursorId{KeyNumber(key, 2)}];
  if (KeyNumbers(key) == 4) return cursor.acked.RestoreChunk(KeyNumber(key, 3), row);
  RETURN_IF_ERROR(ParseRow(row, cursor.state));
  cursor.acked = OffsetSet(cursor.state.floor());
  cursor.state.clear_floor();
  return absl::OkStatus();
}

void SavePartition(PartitionKey key, const Partition& before, const Partition& now, Batch& batch) {
  batch.Put(RowKey(key), now.state);
  for (const auto& [id, cursor] : before.cursors) {
    if (!now.cursors.contains(id)) DeleteCursor(key, id, cursor, batch);
  }
  for (const auto& [id, cursor] : now.cursors) {
    const Cursor* old = before.Find(id);
    const std::string row = RowOf(cursor);
    if (old == nullptr || RowOf(*old) != row) batch.Put(RowKey(key, Raw(id)), row);
    SaveChunks(key, id, old == nullptr ? OffsetSet() : old->acked, cursor.acked, batch);
  }
}

void DeletePartition(PartitionKey key, const Partition& before, Batch& batch) {
  batch.Delete(RowKey(key));
  for (const auto& [id, cursor] : before.cursors) DeleteCursor(key, id, cursor, batch);
}

}  // namespace tidings
