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
  // Those of the kinds kVote, kEntry, kMembers, kEntryCopy and kBase, in order. The payload is null
  // only in a kEntry or a kEntryCopy, where it was synced and has since been damaged.
  std::vector<StoredFrame> frames;
  LogPosition end;
};

// Reads the log from `start`, and syncs what it read. A last write that a crash tore is left out.
// Any other gap is DATA_LOSS, as is a segment that is missing or cut short.
absl::StatusOr<RecoveredLog> RecoverLog(const Segments& segments, LogPosition start);

}  // namespace tidings
