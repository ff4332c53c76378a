#pragma once

#include "absl/status/status.h"
#include "broker/rules/pubsub.h"

namespace tidings {

// Checks the retry policy, if there is one, and fills in both backoffs. Even an empty policy asks
// for backoff.
absl::Status CompleteRetryPolicy(pubsub::Subscription& subscription);

// Checks the dead-letter policy and fills in its attempts, or drops it if it is empty. Whether its
// topic exists is for the catalog to say.
absl::Status CompleteDeadLetterPolicy(pubsub::Subscription& subscription);

}  // namespace tidings
