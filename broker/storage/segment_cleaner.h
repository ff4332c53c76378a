#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "broker/runtime/executor.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/record_index.h"
#include "broker/storage/record_writer.h"
#include "broker/storage/segments.h"

namespace tidings {

// Gives disk space back. It deletes the segments that hold no record, and empties those that are
// under half full by appending their records to the log, so it copies less than it frees.
// Not thread-safe: the checkpoint's executor owns it.
class SegmentCleaner {
 public:
  SegmentCleaner(const Segments& segments, RecordIndex& index, RecordWriter& writer,
                 Executor& executor, RecordMender mend, DiskFailureHandler on_failure)
      : segments_(segments),
        index_(index),
        writer_(writer),
        executor_(executor),
        mend_(std::move(mend)),
        on_failure_(std::move(on_failure)) {}

  absl::Status Load();
  // DATA_LOSS if the index points into a segment that is not there.
  absl::Status CheckNoneMissing() const;

  // `replay_start` is that of the last durable checkpoint. Segments from there on are left alone.
  absl::Status Clean(LogPosition replay_start);

 private:
  struct Sparse {
    uint64_t live_bytes;
    absl::Duration since;
    absl::Duration unchanged_since;
  };

  absl::Status DeleteEmpty();
  std::optional<uint64_t> ChooseSparse();
  uint64_t SizeOf(uint64_t segment);
  absl::Status StartMove(uint64_t segment);

  const Segments& segments_;
  RecordIndex& index_;
  RecordWriter& writer_;
  Executor& executor_;
  const RecordMender mend_;
  const DiskFailureHandler on_failure_;

  LogPosition replay_start_;
  std::set<uint64_t> on_disk_;  // Complete as far as `replay_start_`.
  uint64_t next_segment_ = 1;
  std::map<uint64_t, uint64_t> sizes_;
  std::map<uint64_t, Sparse> sparse_;
  std::map<uint64_t, uint64_t> unreadable_;  // With its live bytes, which a repair changes.
  bool moving_ = false;
};

}  // namespace tidings
