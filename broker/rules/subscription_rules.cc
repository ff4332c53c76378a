#include "broker/rules/subscription_rules.h"

#include <utility>

#include "absl/time/time.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/labels.h"
#include "broker/rules/names.h"
#include "broker/rules/supported_fields.h"
#include "broker/rules/time_rules.h"
#include "broker/rules/update_mask.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kDefaultAckDeadlineSeconds = 10;
constexpr absl::Duration kDefaultRetention = absl::Hours(7 * 24);
constexpr absl::Duration kDefaultTtl = absl::Hours(31 * 24);

void DropOutputOnlyFields(pubsub::Subscription& subscription) {
  subscription.clear_state();
  subscription.clear_topic_message_retention_duration();
  subscription.clear_analytics_hub_subscription_info();
}

absl::Status RefuseUnsupported(pubsub::Subscription& subscription) {
  // Even an empty retry policy asks for backoff.
  if (subscription.has_retry_policy()) return Unsupported("retry_policy");
  return KeepOnlySupported(
      {"name", "topic", "labels", "ack_deadline_seconds", "retain_acked_messages",
       "message_retention_duration", "expiration_policy"},
      subscription);
}

void FillDefaults(pubsub::Subscription& subscription) {
  subscription.set_state(pubsub::Subscription::ACTIVE);
  subscription.mutable_push_config();  // Google shows an empty one on a pull subscription.
  if (subscription.ack_deadline_seconds() == 0) {
    subscription.set_ack_deadline_seconds(kDefaultAckDeadlineSeconds);
  }
  if (!subscription.has_message_retention_duration()) {
    *subscription.mutable_message_retention_duration() = ToProto(kDefaultRetention);
  }
  if (!subscription.has_expiration_policy()) {
    *subscription.mutable_expiration_policy()->mutable_ttl() = ToProto(kDefaultTtl);
  }
}

absl::Status CheckLimits(const pubsub::Subscription& subscription) {
  RETURN_IF_ERROR(CheckLabels(subscription.labels()));
  if (!IsAckDeadline(subscription.ack_deadline_seconds())) {
    return BadField("ack_deadline_seconds", subscription.ack_deadline_seconds(),
                    "it must be from 10 to 600, or 0 for the default of 10");
  }
  RETURN_IF_ERROR(CheckRetention(subscription.message_retention_duration()));
  if (!subscription.expiration_policy().has_ttl()) return absl::OkStatus();
  return CheckTtl(subscription.expiration_policy().ttl(),
                  subscription.message_retention_duration());
}

// The rules that creating and updating share.
absl::StatusOr<pubsub::Subscription> Completed(pubsub::Subscription subscription) {
  DropOutputOnlyFields(subscription);
  RETURN_IF_ERROR(RefuseUnsupported(subscription));
  FillDefaults(subscription);
  RETURN_IF_ERROR(CheckLimits(subscription));
  return subscription;
}

}  // namespace

absl::StatusOr<pubsub::Subscription> NewSubscription(const pubsub::Subscription& subscription) {
  // The topic comes first, because a name that the broker supplied was derived from it.
  RETURN_IF_ERROR(CheckName(ResourceKind::kTopic, "topic", subscription.topic()));
  RETURN_IF_ERROR(CheckName(ResourceKind::kSubscription, "name", subscription.name()));
  return Completed(subscription);
}

absl::StatusOr<pubsub::Subscription> UpdatedSubscription(
    const pubsub::Subscription& current, const pubsub::UpdateSubscriptionRequest& request) {
  pubsub::Subscription updated = current;
  RETURN_IF_ERROR(ApplyUpdateMask(request.update_mask(), request.subscription(),
                                  {"name", "topic", "filter", "enable_message_ordering"}, updated));
  ASSIGN_OR_RETURN(updated, Completed(std::move(updated)));
  if (current.has_topic_message_retention_duration()) {
    *updated.mutable_topic_message_retention_duration() =
        current.topic_message_retention_duration();
  }
  return updated;
}

absl::Status CheckModifyPushConfig(const pubsub::ModifyPushConfigRequest& request) {
  RETURN_IF_ERROR(CheckName(ResourceKind::kSubscription, "subscription", request.subscription()));
  return request.push_config().ByteSizeLong() == 0 ? absl::OkStatus() : Unsupported("push_config");
}

}  // namespace tidings
