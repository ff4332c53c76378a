#pragma once

#include "absl/status/status.h"
#include "broker/replication/raft_log.h"
#include "broker/storage/log_recovery.h"

namespace tidings {

// Brings the term and vote in `state`, a checkpoint's, up to date from the recovered log, and puts
// the group's later entries into `tail`. DATA_LOSS if some are missing.
absl::Status ReplayGroup(GroupId group, const RecoveredLog& log, stored::GroupState& state,
                         RaftLog& tail);

}  // namespace tidings
