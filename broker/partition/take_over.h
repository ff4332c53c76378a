#pragma once

#include "broker/partition/partition_rows.h"
#include "broker/storage/record_index.h"

namespace tidings {

// A refill that was under way leaves a replica's index out of step with its checkpoint: it has
// later records, and may lack some that a later state does not need. For a sole survivor, which
// will never see that state, this deletes the first kind and acks the second in `partitions`, the
// checkpoint's.
absl::Status AbandonRefill(GroupId shard, RecordIndex& index, Partitions& partitions);

}  // namespace tidings
