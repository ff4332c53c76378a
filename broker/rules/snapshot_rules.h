#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "broker/rules/pubsub.h"

namespace tidings {

// The caller supplies a name if the request had none.
absl::Status CheckCreateSnapshot(const pubsub::CreateSnapshotRequest& request);

// `current` with its labels replaced. Nothing else in a snapshot can change.
absl::StatusOr<pubsub::Snapshot> UpdatedSnapshot(const pubsub::Snapshot& current,
                                                 const pubsub::UpdateSnapshotRequest& request);

absl::Status CheckSeek(const pubsub::SeekRequest& request);

}  // namespace tidings
