#pragma once

#include <set>
#include <vector>

#include "broker/storage/log_writer.h"
#include "broker/storage/record_index.h"

namespace tidings {

// Appends copies of records to the log, and then points the index at them.
// Not thread-safe: the checkpoint's executor owns it.
class RecordWriter {
 public:
  struct Copy {
    PartitionKey partition;
    stored::Record record;
    Payload payload;  // Empty for a record of which no sound copy is left.
  };
  // What to do with a record that the index has, or else lacks, by the time that the copy is
  // synced.
  enum class Mode { kOnlyReplace, kOnlyAdd };

  RecordWriter(RecordIndex& index, LogWriter& log, Executor& executor,
               DiskFailureHandler on_failure)
      : index_(index), log_(log), executor_(executor), on_failure_(std::move(on_failure)) {}

  // `done` comes once the index is durable.
  void Write(std::vector<Copy> copies, Mode mode, Task done);

  // From here on, a segment may hold copies although the index says that it is empty.
  uint64_t FirstUnindexedSegment() const;

 private:
  absl::Status Index(std::vector<Copy>& copies, Mode mode,
                     const std::vector<LogPosition>& positions);

  RecordIndex& index_;
  LogWriter& log_;
  Executor& executor_;
  const DiskFailureHandler on_failure_;
  std::multiset<uint64_t> unindexed_;
};

}  // namespace tidings
