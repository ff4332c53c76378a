#include "broker/rules/snapshot_rules.h"

#include "broker/rules/labels.h"
#include "broker/rules/names.h"
#include "broker/rules/supported_fields.h"
#include "broker/rules/time_rules.h"
#include "broker/rules/update_mask.h"
#include "common/status_macros.h"

namespace tidings {

absl::Status CheckCreateSnapshot(const pubsub::CreateSnapshotRequest& request) {
  // The subscription comes first, because a name that the broker supplied was derived from it.
  RETURN_IF_ERROR(CheckName(ResourceKind::kSubscription, "subscription", request.subscription()));
  RETURN_IF_ERROR(CheckName(ResourceKind::kSnapshot, "name", request.name()));
  pubsub::CreateSnapshotRequest copy = request;
  RETURN_IF_ERROR(KeepOnlySupported({"name", "subscription", "labels"}, copy));
  return CheckLabels(request.labels());
}

absl::StatusOr<pubsub::Snapshot> UpdatedSnapshot(const pubsub::Snapshot& current,
                                                 const pubsub::UpdateSnapshotRequest& request) {
  pubsub::Snapshot updated = current;
  RETURN_IF_ERROR(ApplyUpdateMask(request.update_mask(), request.snapshot(),
                                  {"name", "topic", "expire_time"}, updated));
  RETURN_IF_ERROR(CheckLabels(updated.labels()));
  return updated;
}

absl::Status CheckSeek(const pubsub::SeekRequest& request) {
  RETURN_IF_ERROR(CheckName(ResourceKind::kSubscription, "subscription", request.subscription()));
  if (request.has_time()) return CheckTimestamp("time", request.time());
  if (request.has_snapshot()) {
    return CheckName(ResourceKind::kSnapshot, "snapshot", request.snapshot());
  }
  return absl::InvalidArgumentError("neither time nor snapshot is set; a seek needs one of them");
}

}  // namespace tidings
