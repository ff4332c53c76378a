#pragma once

#include "absl/status/status.h"
#include "broker/rules/pubsub.h"

namespace tidings {

// Checks `config` and fills in its version. One without an endpoint means pull, and is emptied.
// Only the endpoint's form is checked: whether it may be called is decided when pushing.
absl::Status CompletePushConfig(pubsub::PushConfig& config);

}  // namespace tidings
