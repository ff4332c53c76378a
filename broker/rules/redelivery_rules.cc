#include "broker/rules/redelivery_rules.h"

#include "absl/time/time.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/names.h"
#include "broker/rules/time_rules.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::Duration kDefaultMinimumBackoff = absl::Seconds(10);
constexpr absl::Duration kDefaultMaximumBackoff = absl::Seconds(600);
constexpr int kMinDeliveryAttempts = 5;
constexpr int kMaxDeliveryAttempts = 100;

}  // namespace

absl::Status CompleteRetryPolicy(pubsub::Subscription& subscription) {
  if (!subscription.has_retry_policy()) return absl::OkStatus();
  pubsub::RetryPolicy& policy = *subscription.mutable_retry_policy();
  if (!policy.has_minimum_backoff()) {
    *policy.mutable_minimum_backoff() = ToProto(kDefaultMinimumBackoff);
  }
  if (!policy.has_maximum_backoff()) {
    *policy.mutable_maximum_backoff() = ToProto(kDefaultMaximumBackoff);
  }
  return CheckBackoffs(policy.minimum_backoff(), policy.maximum_backoff());
}

absl::Status CompleteDeadLetterPolicy(pubsub::Subscription& subscription) {
  if (subscription.dead_letter_policy().ByteSizeLong() == 0) {
    subscription.clear_dead_letter_policy();
    return absl::OkStatus();
  }
  constexpr absl::string_view kTopicField = "dead_letter_policy.dead_letter_topic";
  pubsub::DeadLetterPolicy& policy = *subscription.mutable_dead_letter_policy();
  RETURN_IF_ERROR(CheckName(ResourceKind::kTopic, kTopicField, policy.dead_letter_topic()));
  if (policy.dead_letter_topic() == subscription.topic()) {
    return BadField(kTopicField, Quote(policy.dead_letter_topic()),
                    "that is the subscription's own topic, so dead letters would come back to it; "
                    "name another topic");
  }
  if (policy.max_delivery_attempts() == 0) policy.set_max_delivery_attempts(kMinDeliveryAttempts);
  if (policy.max_delivery_attempts() < kMinDeliveryAttempts ||
      policy.max_delivery_attempts() > kMaxDeliveryAttempts) {
    return BadField("dead_letter_policy.max_delivery_attempts", policy.max_delivery_attempts(),
                    "it must be from 5 to 100, or 0 for the default of 5");
  }
  return absl::OkStatus();
}

}  // namespace tidings
