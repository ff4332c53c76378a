#include "broker/catalog/plans.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "broker/rules/snapshot_rules.h"
#include "broker/rules/subscription_rules.h"
#include "broker/rules/topic_rules.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using enum ResourceKind;

constexpr uint32_t kMaxPartitions = 4;
constexpr absl::Duration kSnapshotLife = absl::Hours(7 * 24);
constexpr absl::Duration kLeastSnapshotLife = absl::Hours(1);
constexpr int kMaxSeekIds = 10'000;
constexpr size_t kMaxSeekIdBytes = 253;

int64_t Micros(const google::protobuf::Duration& duration) {
  return absl::ToInt64Microseconds(FromProto(duration));
}

absl::Status CheckCount(const PlanContext& context, ResourceKind kind, size_t count,
                        absl::string_view owner) {
  const size_t limit = context.settings.resource_limit / (kind == kSnapshot ? 2 : 1);
  if (count < limit) return absl::OkStatus();
  const char* plural = kind == kTopic      ? "topics"
                       : kind == kSnapshot ? "snapshots"
                                           : "subscriptions";
  return absl::ResourceExhaustedError(
      absl::StrCat(Quote(owner), " has its limit of ", limit, " ", plural,
                   "; delete some, or raise the broker's --resource-limit"));
}

absl::Status CheckNew(const PlanContext& context, ResourceKind kind, absl::string_view name) {
  if (context.directory.Find(kind, name).ok()) return AlreadyExists(kind, name);
  const absl::string_view project = ProjectOf(name);
  size_t count = context.directory.CountInProject(kind, project);
  if (const auto coming = context.creations.find(CollectionOf(kind, project));
      coming != context.creations.end()) {
    count += coming->second.size() - coming->second.count(name);
  }
  return CheckCount(context, kind, count, project);
}

stored::Change Creation(const PlanContext& context, const stored::Placement& placement) {
  stored::Change change;
  change.mutable_resource()->set_id(context.id);
  *change.mutable_resource()->mutable_placement() = placement;
  return change;
}

stored::Change Update(const stored::Resource& resource) {
  stored::Change change;
  *change.mutable_resource() = resource;
  return change;
}

// Topics start on successive shards, so that quiet ones spread out too.
stored::Placement Place(const PlanContext& context) {
  stored::Placement placement;
  placement.set_topic(context.id);
  for (uint32_t i = 0; i < std::min(kMaxPartitions, context.settings.shards); ++i) {
    placement.add_shards(1 + (context.id + i) % context.settings.shards);
  }
  return placement;
}

stored::DeliveryPolicy PolicyOf(const pubsub::Subscription& subscription) {
  stored::DeliveryPolicy policy;
  policy.set_filter(subscription.filter());
  policy.set_ordered(subscription.enable_message_ordering());
  policy.set_exactly_once(subscription.enable_exactly_once_delivery());
  policy.set_push(IsPush(subscription));
  policy.set_detached(subscription.detached());
  if (subscription.has_retry_policy()) {
    policy.mutable_retry()->set_least_micros(Micros(subscription.retry_policy().minimum_backoff()));
    policy.mutable_retry()->set_most_micros(Micros(subscription.retry_policy().maximum_backoff()));
  }
  if (subscription.has_dead_letter_policy()) {
    stored::DeliveryPolicy::DeadLetter& dead_letter = *policy.mutable_dead_letter();
    dead_letter.set_topic(subscription.dead_letter_policy().dead_letter_topic());
    dead_letter.set_subscription(subscription.name());
    dead_letter.set_attempts(subscription.dead_letter_policy().max_delivery_attempts());
  }
  return policy;
}

// One that has been deleted since it was chosen does not stand in the way of other changes.
absl::Status CheckDeadLetterTopic(const PlanContext& context, const pubsub::Subscription& before,
                                  const pubsub::Subscription& after) {
  const std::string& topic = after.dead_letter_policy().dead_letter_topic();
  if (topic.empty() || topic == before.dead_letter_policy().dead_letter_topic())
    return absl::OkStatus();
  const absl::Status found = context.directory.Find(kTopic, topic).status();
  if (found.ok()) return found;
  return {found.code(), absl::StrCat("dead_letter_policy.dead_letter_topic: ", found.message())};
}

void PutCursor(uint64_t id, const pubsub::Subscription& subscription,
               stored::PartitionChange& change) {
  auto& put = *change.mutable_put_subscription();
  put.set_cursor(id);
  put.set_retention_micros(Micros(subscription.message_retention_duration()));
  put.set_retain_acked(subscription.retain_acked_messages());
  *put.mutable_policy() = PolicyOf(subscription);
}

void PutSubscription(const PlanContext& context, pubsub::Subscription subscription,
                     stored::Change& change) {
  PutCursor(change.resource().id(), subscription, *change.mutable_partitions());
  change.mutable_resource()->set_last_used_micros(absl::ToUnixMicros(context.now));
  *change.mutable_resource()->mutable_subscription() = std::move(subscription);
}

absl::Status UseSeekId(const std::string& id, stored::Resource& subscription) {
  if (id.empty() || id.size() > kMaxSeekIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("id is ", id.size(), " bytes; it must be from 1 to ", kMaxSeekIdBytes));
  }
  if (std::ranges::count(subscription.seek_ids(), id) > 0) {
    return absl::AlreadyExistsError("the id has been used");
  }
  if (subscription.seek_ids_size() >= kMaxSeekIds) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the subscription has used its limit of ", kMaxSeekIds,
                     " seek ids; use Subscriber.Seek, which takes none"));
  }
  subscription.add_seek_ids(id);
  return absl::OkStatus();
}

}  // namespace

Plan PlanCreateTopic(const PlanContext& context, const pubsub::Topic& request) {
  ASSIGN_OR_RETURN(pubsub::Topic topic, NewTopic(request));
  RETURN_IF_ERROR(CheckNew(context, kTopic, topic.name()));
  stored::Change change = Creation(context, Place(context));
  change.mutable_partitions()->mutable_create_topic()->set_retention_micros(
      Micros(topic.message_retention_duration()));
  *change.mutable_resource()->mutable_topic() = std::move(topic);
  return change;
}

Plan PlanUpdateTopic(const PlanContext& context, const pubsub::UpdateTopicRequest& request) {
  ASSIGN_OR_RETURN(const ResourcePtr current,
                   context.directory.Resolve(kTopic, "topic.name", request.topic().name()));
  ASSIGN_OR_RETURN(pubsub::Topic topic, UpdatedTopic(current->topic(), request));
  stored::Change change = Update(*current);
  change.mutable_partitions()->mutable_update_topic()->set_retention_micros(
      Micros(topic.message_retention_duration()));
  *change.mutable_resource()->mutable_topic() = std::move(topic);
  return change;
}

Plan PlanCreateSubscription(const PlanContext& context, const pubsub::Subscription& request) {
  ASSIGN_OR_RETURN(pubsub::Subscription subscription, NewSubscription(request));
  RETURN_IF_ERROR(CheckNew(context, kSubscription, subscription.name()));
  ASSIGN_OR_RETURN(const ResourcePtr topic, context.directory.Find(kTopic, subscription.topic()));
  RETURN_IF_ERROR(CheckDeadLetterTopic(context, {}, subscription));
  RETURN_IF_ERROR(CheckCount(context, kSubscription,
                             context.directory.CountOnTopic(kSubscription, TopicOf(*topic)),
                             NameOf(*topic)));
  stored::Change change = Creation(context, topic->placement());
  PutSubscription(context, std::move(subscription), change);
  ReflectTopic(&topic->topic(), *change.mutable_resource());
  return change;
}

Plan PlanUpdateSubscription(const PlanContext& context,
                            const pubsub::UpdateSubscriptionRequest& request) {
  ASSIGN_OR_RETURN(
      const ResourcePtr current,
      context.directory.Resolve(kSubscription, "subscription.name", request.subscription().name()));
  ASSIGN_OR_RETURN(pubsub::Subscription subscription,
                   UpdatedSubscription(current->subscription(), request));
  RETURN_IF_ERROR(CheckDeadLetterTopic(context, current->subscription(), subscription));
  stored::Change change = Update(*current);
  PutSubscription(context, std::move(subscription), change);
  return change;
}

Plan PlanModifyPushConfig(const PlanContext& context,
                          const pubsub::ModifyPushConfigRequest& request) {
  ASSIGN_OR_RETURN(
      const ResourcePtr current,
      context.directory.Resolve(kSubscription, "subscription", request.subscription()));
  ASSIGN_OR_RETURN(pubsub::Subscription subscription,
                   WithPushConfig(current->subscription(), request.push_config()));
  stored::Change change = Update(*current);
  PutSubscription(context, std::move(subscription), change);
  return change;
}

Plan PlanDetach(const PlanContext& context, const pubsub::DetachSubscriptionRequest& request) {
  ASSIGN_OR_RETURN(
      const ResourcePtr current,
      context.directory.Resolve(kSubscription, "subscription", request.subscription()));
  RETURN_IF_ERROR(CheckAttached(*current));
  pubsub::Subscription subscription = current->subscription();
  subscription.set_detached(true);
  stored::Change change = Update(*current);
  PutSubscription(context, std::move(subscription), change);
  return change;
}

Plan PlanCreateSnapshot(const PlanContext& context, const pubsub::CreateSnapshotRequest& request,
                        std::optional<absl::Time> oldest) {
  RETURN_IF_ERROR(CheckCreateSnapshot(request));
  RETURN_IF_ERROR(CheckNew(context, kSnapshot, request.name()));
  ASSIGN_OR_RETURN(const ResourcePtr source,
                   context.directory.Find(kSubscription, request.subscription()));
  RETURN_IF_ERROR(CheckAttached(*source));
  const std::string& topic = source->subscription().topic();
  if (topic == kDeletedTopic) {
    return absl::FailedPreconditionError(
        absl::StrCat("the topic of subscription ", Quote(request.subscription()),
                     " has been deleted, so it can have no new snapshot"));
  }
  RETURN_IF_ERROR(CheckCount(context, kSnapshot,
                             context.directory.CountOnTopic(kSnapshot, TopicOf(*source)), topic));
  const absl::Time expiry = std::min(oldest.value_or(context.now), context.now) + kSnapshotLife;
  if (expiry - context.reached < kLeastSnapshotLife) {
    return absl::FailedPreconditionError(absl::StrCat(
        "subscription ", Quote(request.subscription()),
        " has an unacked message so old that the snapshot would expire within an hour; a snapshot "
        "lasts until its oldest message is 7 days old, so ack the oldest first"));
  }

  stored::Change change = Creation(context, source->placement());
  pubsub::Snapshot& snapshot = *change.mutable_resource()->mutable_snapshot();
  snapshot.set_name(request.name());
  snapshot.set_topic(topic);
  *snapshot.mutable_expire_time() = ToProto(expiry);
  *snapshot.mutable_labels() = request.labels();
  change.mutable_partitions()->mutable_create_snapshot()->set_cursor(context.id);
  change.mutable_partitions()->mutable_create_snapshot()->set_subscription(source->id());
  return change;
}

Plan PlanUpdateSnapshot(const PlanContext& context, const pubsub::UpdateSnapshotRequest& request) {
  ASSIGN_OR_RETURN(const ResourcePtr current, context.directory.Resolve(kSnapshot, "snapshot.name",
                                                                        request.snapshot().name()));
  stored::Change change = Update(*current);
  ASSIGN_OR_RETURN(*change.mutable_resource()->mutable_snapshot(),
                   UpdatedSnapshot(current->snapshot(), request));
  return change;
}

Plan PlanSeek(const PlanContext& context, const pubsub::SeekRequest& request,
              const std::optional<std::string>& seek_id) {
  RETURN_IF_ERROR(CheckSeek(request));
  ASSIGN_OR_RETURN(const ResourcePtr subscription,
                   context.directory.Find(kSubscription, request.subscription()));
  stored::Change change = Update(*subscription);
  if (seek_id) RETURN_IF_ERROR(UseSeekId(*seek_id, *change.mutable_resource()));
  RETURN_IF_ERROR(CheckAttached(*subscription));
  change.mutable_resource()->set_last_used_micros(absl::ToUnixMicros(context.now));

  auto& seek = *change.mutable_partitions()->mutable_seek();
  seek.set_subscription(subscription->id());
  if (request.has_time()) {
    // A future time means now, so a seek that resumes after a crash purges nothing newer.
    const absl::Time time =
        absl::UnixEpoch() +
        absl::Ceil(FromProto(request.time()) - absl::UnixEpoch(), absl::Microseconds(1));
    seek.set_micros(absl::ToUnixMicros(std::min(time, context.now)));
    return change;
  }
  ASSIGN_OR_RETURN(const ResourcePtr snapshot,
                   context.directory.Find(kSnapshot, request.snapshot()));
  if (TopicOf(*snapshot) != TopicOf(*subscription)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "snapshot ", Quote(request.snapshot()), " is of topic ",
        Quote(snapshot->snapshot().topic()), ", but the subscription is on another, ",
        Quote(subscription->subscription().topic()), "; seek to a snapshot of its own topic"));
  }
  seek.set_snapshot(snapshot->id());
  return change;
}

Plan PlanRecordSeekId(const PlanContext& context, const std::string& subscription,
                      const std::string& seek_id) {
  ASSIGN_OR_RETURN(const ResourcePtr current,
                   context.directory.Resolve(kSubscription, "seek.subscription", subscription));
  stored::Change change = Update(*current);
  RETURN_IF_ERROR(UseSeekId(seek_id, *change.mutable_resource()));
  return change;
}

stored::Change Deletion(const stored::Resource& resource) {
  stored::Change change = Update(resource);
  change.set_remove(true);
  if (resource.has_topic()) {
    change.mutable_partitions()->mutable_delete_topic();
  } else {
    change.mutable_partitions()->set_delete_cursor(resource.id());
  }
  return change;
}

std::vector<stored::PartitionChange> Recreation(const stored::Resource& resource, absl::Time now) {
  std::vector<stored::PartitionChange> changes(1);
  changes[0].set_micros(absl::ToUnixMicros(now));
  changes[0].mutable_create_topic()->set_retention_micros(
      Micros(resource.has_topic() ? resource.topic().message_retention_duration()
                                  : resource.subscription().topic_message_retention_duration()));
  if (resource.has_subscription()) {
    PutCursor(resource.id(), resource.subscription(), changes.emplace_back());
  } else if (resource.has_snapshot()) {
    changes.emplace_back().mutable_create_snapshot()->set_cursor(resource.id());
  }
  if (resource.subscription().topic() == kDeletedTopic ||
      resource.snapshot().topic() == kDeletedTopic) {
    changes.emplace_back().mutable_delete_topic();
  }
  return changes;
}

void ReflectTopic(const pubsub::Topic* topic, stored::Resource& attached) {
  if (attached.has_snapshot()) {
    if (topic == nullptr) attached.mutable_snapshot()->set_topic(kDeletedTopic);
    return;
  }
  pubsub::Subscription& subscription = *attached.mutable_subscription();
  if (topic == nullptr) {
    subscription.set_topic(kDeletedTopic);
  } else if (topic->has_message_retention_duration()) {
    *subscription.mutable_topic_message_retention_duration() = topic->message_retention_duration();
  } else {
    subscription.clear_topic_message_retention_duration();
  }
}

}  // namespace tidings
