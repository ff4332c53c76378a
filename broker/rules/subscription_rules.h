#pragma once

#include "absl/status/statusor.h"
#include "broker/rules/pubsub.h"

namespace tidings {

// The subscription to store for a CreateSubscription request: checked, with its defaults and state
// filled in. The caller supplies a name if the request had none, and afterwards sets
// topic_message_retention_duration.
absl::StatusOr<pubsub::Subscription> NewSubscription(const pubsub::Subscription& subscription);

// `current` with the masked fields replaced, or back at their defaults where the request lacks
// them. The result obeys the rules of NewSubscription, except that its topic may be deleted,
// and that a detached subscription stays detached.
absl::StatusOr<pubsub::Subscription> UpdatedSubscription(
    const pubsub::Subscription& current, const pubsub::UpdateSubscriptionRequest& request);

// `current` after ModifyPushConfig: with `config` in place of its own, but with the same
// x-goog-version if `config` has none. A config without an endpoint makes it a pull subscription.
absl::StatusOr<pubsub::Subscription> WithPushConfig(const pubsub::Subscription& current,
                                                    const pubsub::PushConfig& config);

}  // namespace tidings
