#include "broker/partition/record_sweep.h"

#include "common/status_macros.h"

namespace tidings {

absl::StatusOr<bool> RecordSweep::Step(PartitionKey partition, RecordIndex& index, Batch& batch,
                                       int& budget) {
  if (!current_) {
    if (!next_) return true;
    current_ = std::exchange(next_, std::nullopt);
    resume_ = 0;
  }
  RecordFinder records(index.database(), partition);
  while ((resume_ = current_->NextNotIn(swept_, resume_)) != OffsetSet::kNone) {
    if (budget-- <= 0) return false;
    ASSIGN_OR_RETURN(const stored::Record* record, records.AtOrAfter(resume_));
    if (record == nullptr) break;
    if (current_->ContainsAll(record->first_offset(), EndOf(*record))) {
      index.Remove(partition, *record, batch);
    }
    resume_ = EndOf(*record);
  }
  swept_ = std::exchange(current_, std::nullopt).value();
  return !next_;
}

}  // namespace tidings
