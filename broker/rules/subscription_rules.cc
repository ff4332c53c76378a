#include "broker/rules/subscription_rules.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "broker/filter/filter.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/labels.h"
#include "broker/rules/names.h"
#include "broker/rules/push_rules.h"
#include "broker/rules/redelivery_rules.h"
#include "broker/rules/supported_fields.h"
#include "broker/rules/time_rules.h"
#include "broker/rules/update_mask.h"
#include "common/proto_time.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr absl::Duration kDefaultRetention = absl::Hours(7 * 24);
constexpr absl::Duration kDefaultTtl = absl::Hours(31 * 24);

int DefaultAckDeadlineSeconds(const pubsub::Subscription& subscription) {
  return subscription.enable_exactly_once_delivery() ? 60 : 10;
}

void DropOutputOnlyFields(pubsub::Subscription& subscription) {
  subscription.clear_state();
  subscription.clear_topic_message_retention_duration();
  subscription.clear_analytics_hub_subscription_info();
}

absl::Status RefuseUnsupported(pubsub::Subscription& subscription) {
  if (subscription.detached()) {
    return absl::UnimplementedError(
        "detached is set, but only DetachSubscription detaches a subscription; leave it out");
  }
  return KeepOnlySupported(
      {"name", "topic", "labels", "ack_deadline_seconds", "retain_acked_messages",
       "message_retention_duration", "expiration_policy", "filter", "enable_message_ordering",
       "enable_exactly_once_delivery", "retry_policy", "dead_letter_policy", "push_config"},
      subscription);
}

void FillDefaults(pubsub::Subscription& subscription) {
  subscription.set_state(pubsub::Subscription::ACTIVE);
  if (subscription.ack_deadline_seconds() == 0) {
    subscription.set_ack_deadline_seconds(DefaultAckDeadlineSeconds(subscription));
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
                    absl::StrCat("it must be from 10 to 600, or 0 for the default of ",
                                 DefaultAckDeadlineSeconds(subscription)));
  }
  RETURN_IF_ERROR(CheckRetention(subscription.message_retention_duration()));
  if (!subscription.expiration_policy().has_ttl()) return absl::OkStatus();
  return CheckTtl(subscription.expiration_policy().ttl(),
                  subscription.message_retention_duration());
}

absl::Status CompleteDelivery(pubsub::Subscription& subscription) {
  RETURN_IF_ERROR(Filter::Parse(subscription.filter()).status());
  RETURN_IF_ERROR(CompleteRetryPolicy(subscription));
  RETURN_IF_ERROR(CompleteDeadLetterPolicy(subscription));
  // Google shows an empty push config on a pull subscription.
  RETURN_IF_ERROR(CompletePushConfig(*subscription.mutable_push_config()));
  if (subscription.enable_exactly_once_delivery() &&
      !subscription.push_config().push_endpoint().empty()) {
    return BadField("enable_exactly_once_delivery", "true",
                    "that works only with pull, so turn it off or leave out push_config");
  }
  return absl::OkStatus();
}

// The rules that creating and updating share.
absl::StatusOr<pubsub::Subscription> Completed(pubsub::Subscription subscription) {
  DropOutputOnlyFields(subscription);
  RETURN_IF_ERROR(RefuseUnsupported(subscription));
  FillDefaults(subscription);
  RETURN_IF_ERROR(CheckLimits(subscription));
  RETURN_IF_ERROR(CompleteDelivery(subscription));
  return subscription;
}

// As Completed, but keeps the fields of `current` that no update decides.
absl::StatusOr<pubsub::Subscription> CompletedUpdate(const pubsub::Subscription& current,
                                                     pubsub::Subscription updated) {
  if (current.detached()) updated.clear_detached();
  ASSIGN_OR_RETURN(updated, Completed(std::move(updated)));
  updated.set_detached(current.detached());
  if (current.has_topic_message_retention_duration()) {
    *updated.mutable_topic_message_retention_duration() =
        current.topic_message_retention_duration();
  }
  return updated;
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
  return CompletedUpdate(current, std::move(updated));
}

absl::StatusOr<pubsub::Subscription> WithPushConfig(const pubsub::Subscription& current,
                                                    const pubsub::PushConfig& config) {
  pubsub::Subscription updated = current;
  *updated.mutable_push_config() = config;
  // Inserting leaves a version that `config` has as it is.
  const auto& attributes = current.push_config().attributes();
  updated.mutable_push_config()->mutable_attributes()->insert(attributes.begin(), attributes.end());
  return CompletedUpdate(current, std::move(updated));
}

}  // namespace tidings
