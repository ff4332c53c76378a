#include "broker/partition/take_over.h"

#include "broker/partition/timed_work.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

absl::Status RemoveFrom(PartitionKey key, Offset offset, RecordIndex& index) {
  Batch batch;
  for (RecordFinder records(index.database(), key);;) {
    ASSIGN_OR_RETURN(const stored::Record* record, records.AtOrAfter(offset));
    if (record == nullptr) return index.Write(batch);
    index.Remove(key, *record, batch);
    offset = EndOf(*record);
  }
}

absl::Status AckMissing(RecordFinder& records, Partition& partition) {
  const OffsetSet unneeded = partition.Unneeded();
  const Offset end = partition.state.end();
  bool lacks_any = false;
  for (Offset offset = 0; (offset = unneeded.NextAbsent(offset)) < end;) {
    ASSIGN_OR_RETURN(const stored::Record* record, records.AtOrAfter(offset));
    for (; offset < (record != nullptr ? record->first_offset() : end); ++offset) {
      for (auto& [id, cursor] : partition.cursors) lacks_any |= cursor.acked.Add(offset);
    }
    if (record != nullptr) offset = EndOf(*record);
  }
  if (!lacks_any) return absl::OkStatus();
  for (auto& [id, cursor] : partition.cursors) {
    ASSIGN_OR_RETURN(const uint64_t unacked, UnackedBytesFrom(records, cursor.acked, 0, end));
    cursor.leases = {};  // Some may be on the messages that are now acked.
    cursor.state.set_acked_bytes(partition.state.end_bytes() - unacked);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AbandonRefill(GroupId shard, RecordIndex& index, Partitions& partitions) {
  ASSIGN_OR_RETURN(const std::vector<TopicId> topics, index.Topics(shard));
  for (const TopicId topic : topics) {
    const Offset end = partitions.contains(topic) ? partitions.at(topic).state.end() : 0;
    RETURN_IF_ERROR(RemoveFrom({shard, topic}, end, index));
  }
  for (auto& [topic, partition] : partitions) {
    RecordFinder records(index.database(), {shard, topic});
    RETURN_IF_ERROR(AckMissing(records, partition));
  }
  return absl::OkStatus();
}

}  // namespace tidings
