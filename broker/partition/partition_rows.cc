#include "broker/partition/partition_rows.h"

#include "common/status_macros.h"

namespace tidings {
namespace {

template <typename... Numbers>
std::string RowKey(PartitionKey key, Numbers... numbers) {
  return Key(Table::kPartitions, {Raw(key.shard), Raw(key.topic), numbers...});
}

// The sets of offsets that a cursor has: its acks, then those of its failure counts.
const OffsetSet& SetOf(const Cursor& cursor, size_t number) {
  static const OffsetSet none;
  const std::vector<OffsetSet>& levels = cursor.failures.levels();
  if (number == 0) return cursor.acked;
  return number <= levels.size() ? levels[number - 1] : none;
}

// A chunk's key has the number of its set above this bit.
constexpr int kSetShift = 48;

std::string RowOf(const Cursor& cursor) {
  stored::CursorState row = cursor.state;
  row.set_floor(cursor.acked.floor());
  for (const OffsetSet& level : cursor.failures.levels()) row.add_failure_floors(level.floor());
  if (!cursor.void_deliveries.empty()) {
    *row.mutable_void_deliveries() = cursor.void_deliveries.ToRow();
  }
  return row.SerializeAsString();
}

absl::Status LoadCursor(absl::string_view row, Cursor& cursor) {
  RETURN_IF_ERROR(ParseRow(row, cursor.state));
  cursor.acked = OffsetSet(cursor.state.floor());
  for (const Offset floor : cursor.state.failure_floors()) {
    cursor.failures.levels().emplace_back(floor);
  }
  cursor.void_deliveries = VoidDeliveries::FromRow(cursor.state.void_deliveries());
  cursor.state.clear_floor();
  cursor.state.clear_failure_floors();
  cursor.state.clear_void_deliveries();
  cursor.CompileFilter();
  return absl::OkStatus();
}

absl::Status LoadChunk(uint64_t number, absl::string_view row, Cursor& cursor) {
  const uint64_t set = number >> kSetShift;
  if (set > cursor.failures.levels().size()) {
    return absl::DataLossError("a stored failure count has lost its subscription");
  }
  return (set == 0 ? cursor.acked : cursor.failures.levels()[set - 1])
      .RestoreChunk(number - (set << kSetShift), row);
}

template <typename Chunked, typename KeyOf>
void SaveChunks(const Chunked& before, const Chunked& now, KeyOf key_of, Batch& batch) {
  for (const auto& [number, chunk] : before.chunks()) {
    if (!now.chunks().contains(number)) batch.Delete(key_of(number));
  }
  for (const auto& [number, chunk] : now.chunks()) {
    const auto old = before.chunks().find(number);
    if (old == before.chunks().end() || old->second != chunk) {
      batch.Put(key_of(number), Chunked::EncodeChunk(*chunk));
    }
  }
}

void SaveAllChunks(PartitionKey key, CursorId id, const Cursor& before, const Cursor& now,
                   Batch& batch) {
  const size_t last = std::max(before.failures.levels().size(), now.failures.levels().size());
  for (uint64_t set = 0; set <= last; ++set) {
    const auto key_of = [&](uint64_t chunk) {
      return RowKey(key, Raw(id), set << kSetShift | chunk);
    };
    SaveChunks(SetOf(before, set), SetOf(now, set), key_of, batch);
  }
  const auto key_of = [&](uint64_t chunk) { return RowKey(key, Raw(id), uint64_t{0}, chunk); };
  SaveChunks(before.leases, now.leases, key_of, batch);
}

void DeleteCursor(PartitionKey key, CursorId id, const Cursor& before, Batch& batch) {
  batch.Delete(RowKey(key, Raw(id)));
  SaveAllChunks(key, id, before, {}, batch);
}

}  // namespace

std::string ShardKey(GroupId shard) { return Key(Table::kPartitions, {Raw(shard)}); }

absl::Status LoadRow(absl::string_view key, absl::string_view row, ShardContents& contents) {
  if (KeyNumbers(key) == 1) return ParseRow(row, contents.state);
  Partition& partition = contents.partitions[TopicId{KeyNumber(key, 1)}];
  if (KeyNumbers(key) == 2) return ParseRow(row, partition.state);
  Cursor& cursor = partition.cursors[CursorId{KeyNumber(key, 2)}];
  if (KeyNumbers(key) == 3) return LoadCursor(row, cursor);
  if (KeyNumbers(key) == 4) return LoadChunk(KeyNumber(key, 3), row, cursor);
  return cursor.leases.RestoreChunk(KeyNumber(key, 4), row);
}

void SavePartition(PartitionKey key, const Partition& before, const Partition& now, Batch& batch) {
  batch.Put(RowKey(key), now.state);
  for (const auto& [id, cursor] : before.cursors) {
    if (!now.cursors.contains(id)) DeleteCursor(key, id, cursor, batch);
  }
  const Cursor none;
  for (const auto& [id, cursor] : now.cursors) {
    const Cursor* old = before.Find(id);
    const std::string row = RowOf(cursor);
    if (old == nullptr || RowOf(*old) != row) batch.Put(RowKey(key, Raw(id)), row);
    SaveAllChunks(key, id, old == nullptr ? none : *old, cursor, batch);
  }
}

void DeletePartition(PartitionKey key, const Partition& before, Batch& batch) {
  batch.Delete(RowKey(key));
  for (const auto& [id, cursor] : before.cursors) DeleteCursor(key, id, cursor, batch);
}

}  // namespace tidings
