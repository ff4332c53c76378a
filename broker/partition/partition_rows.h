#pragma once

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "broker/partition/partition.h"
#include "broker/storage/database.h"
#include "broker/storage/record_index.h"

namespace tidings {

using Partitions = absl::node_hash_map<TopicId, Partition>;

absl::StatusOr<Partitions> LoadPartitions(const Database& database, GroupId shard);

// Adds only the rows that differ. `before` is what the database holds.
void SavePartition(PartitionKey key, const Partition& before, const Partition& now, Batch& batch);

void DeletePartition(PartitionKey key, const Partition& before, Batch& batch);

}  // namespace tidings
