#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "broker/storage/frame.h"
#include "broker/storage/segments.h"

namespace tidings {

struct StoredFrame {
  Frame frame;
  LogPosition at;
};

struct RecoveredLog {
  std::vector<StoredFrame> frames;  // Votes and entries, in order.
  LogPosition end;
};

// Reads the log from `start`, and syncs what it read. A last write that a crash tore is left out.
// Any other gap is DATA_LOSS.
absl::StatusOr<RecoveredLog> RecoverLog(const Segments& segments, LogPosition start);

}  // namespace tidings
