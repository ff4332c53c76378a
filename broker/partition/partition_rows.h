#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "broker/partition/partition.h"
#include "broker/storage/database.h"
#include "broker/storage/record_index.h"

namespace tidings {

using Partitions = std::map<TopicId, Partition>;

// Null if there is none.
inline const Cursor* FindCursor(const Partitions& partitions, TopicId topic, CursorId id) {
  const auto partition = partitions.find(topic);
  return partition == partitions.end() ? nullptr : partition->second.Find(id);
}

// All that a shard replicates, except its records.
struct ShardContents {
  stored::ShardState state;
  Partitions partitions;
};

// The start of the keys of a shard's rows, and the whole key of its state.
std::string ShardKey(GroupId shard);
// Takes the rows in the order of their keys.
absl::Status LoadRow(absl::string_view key, absl::string_view row, ShardContents& contents);

// Adds only the rows that differ. `before` is what the database holds.
void SavePartition(PartitionKey key, const Partition& before, const Partition& now, Batch& batch);

void DeletePartition(PartitionKey key, const Partition& before, Batch& batch);

}  // namespace tidings
