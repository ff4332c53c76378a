#pragma once

#include "absl/time/time.h"
#include "broker/push/http_client.h"
#include "broker/rules/pubsub.h"

namespace tidings {

// Says why one endpoint fails, once a minute at most, and when it works again. Not thread-safe.
class FailureLog {
 public:
  void Note(const pubsub::Subscription& subscription, const HttpOutcome& outcome,
            absl::Duration now);

 private:
  absl::Duration next_warning_ = -absl::InfiniteDuration();
  int64_t failures_ = 0;  // Since the last warning.
  bool warned_ = false;   // Since the last success.
};

}  // namespace tidings
