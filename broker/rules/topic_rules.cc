#include "broker/rules/topic_rules.h"

#include "broker/rules/labels.h"
#include "broker/rules/names.h"
#include "broker/rules/supported_fields.h"
#include "broker/rules/time_rules.h"
#include "broker/rules/update_mask.h"
#include "common/status_macros.h"

namespace tidings {

absl::StatusOr<pubsub::Topic> NewTopic(const pubsub::Topic& topic) {
  RETURN_IF_ERROR(CheckName(ResourceKind::kTopic, "name", topic.name()));
  pubsub::Topic result = topic;
  result.clear_state();
  result.clear_satisfies_pzs();
  RETURN_IF_ERROR(KeepOnlySupported({"name", "labels", "message_retention_duration"}, result));
  RETURN_IF_ERROR(CheckLabels(result.labels()));
  if (result.has_message_retention_duration()) {
    RETURN_IF_ERROR(CheckRetention(result.message_retention_duration()));
  }
  return result;
}

absl::StatusOr<pubsub::Topic> UpdatedTopic(const pubsub::Topic& current,
                                           const pubsub::UpdateTopicRequest& request) {
  pubsub::Topic updated = current;
  RETURN_IF_ERROR(ApplyUpdateMask(request.update_mask(), request.topic(), {"name"}, updated));
  return NewTopic(updated);
}

}  // namespace tidings
