#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "broker/partition/offset_set.h"
#include "broker/storage/record_index.h"

namespace tidings {

// Takes one partition's unneeded records out of the index, in bounded steps. It looks only where
// messages have become unneeded since its last pass.
class RecordSweep {
 public:
  // `unneeded` must be durable before the next Step.
  void Aim(OffsetSet unneeded) { next_ = std::move(unneeded); }

  // Looks at up to `budget` records, and lowers it. True once nothing is left to do. The batch must
  // be written before the next step.
  absl::StatusOr<bool> Step(PartitionKey partition, RecordIndex& index, Batch& batch, int& budget);

 private:
  OffsetSet swept_;
  std::optional<OffsetSet> current_;
  Offset resume_ = 0;
  std::optional<OffsetSet> next_;
};

}  // namespace tidings
