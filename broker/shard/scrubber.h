#pragma once

#include "broker/runtime/executor.h"
#include "broker/storage/log_writer.h"
#include "broker/storage/record_index.h"
#include "broker/storage/segments.h"

namespace tidings {

// Slowly reads every stored record, after a start and then daily, so that damage is found while the
// other brokers' copies are still sound. Not thread-safe: the checkpoint's executor owns it.
class Scrubber {
 public:
  // `mend` answers on the same executor.
  Scrubber(const Segments& segments, const RecordIndex& index, Executor& executor,
           RecordMender mend, DiskFailureHandler on_failure)
      : segments_(segments),
        index_(index),
        executor_(executor),
        mend_(std::move(mend)),
        on_failure_(std::move(on_failure)) {}

  void StartAfter(absl::Duration delay);

 private:
  void Step();

  const Segments& segments_;
  const RecordIndex& index_;
  Executor& executor_;
  const RecordMender mend_;
  const DiskFailureHandler on_failure_;

  LogPosition next_;
  uint64_t last_segment_ = 0;
  bool left_damage_ = false;
  absl::Duration retry_;
};

}  // namespace tidings
