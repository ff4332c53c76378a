#pragma once

#include "absl/status/statusor.h"
#include "broker/rules/pubsub.h"

namespace tidings {

// The topic to store for a CreateTopic request: checked, and without output-only fields.
absl::StatusOr<pubsub::Topic> NewTopic(const pubsub::Topic& topic);

// `current` with the masked fields replaced. The result obeys the rules of NewTopic.
absl::StatusOr<pubsub::Topic> UpdatedTopic(const pubsub::Topic& current,
                                           const pubsub::UpdateTopicRequest& request);

}  // namespace tidings
