#include "operator/reconcile/plan.h"

#include <tuple>

#include "absl/strings/str_cat.h"
#include "common/proto_time.h"
#include "common/quote.h"

namespace tidings {
namespace {

using State = Outcome::State;

std::string Describe(const ManifestId& id) {
  return absl::StrCat(KindName(id.kind), " ", Quote(id.name), " in namespace ",
                      Quote(id.name_space));
}

// A reference's full name, or else what it waits for.
struct Resolved {
  std::string name = {};
  std::optional<Outcome> obstacle = {};
};

// The manifest need not be Ready: a subscription may be waiting to seek to its own snapshot.
Resolved Resolve(const Reference& reference, const FindManifest& find) {
  if (!reference.external.empty()) return {.name = reference.external};
  const ManifestId& id = reference.manifest;
  const std::shared_ptr<const ManifestObject> object = find(id);
  if (object == nullptr || object->deleting()) {
    return {.obstacle = Outcome{State::kWaiting, KindName(id.kind) + "NotFound",
                                absl::StrCat("no ", Describe(id), "; create it, or set ",
                                             reference.field, ".external")}};
  }
  if (object->status.external_ref.empty()) {
    return {.obstacle = Outcome{
                State::kWaiting, KindName(id.kind) + "NotReady",
                absl::StrCat("waiting for ", Describe(id), "; its own Ready condition says why")}};
  }
  return {.name = object->status.external_ref};
}

Outcome SnapshotGone(const ManifestStatus& status, absl::Time now) {
  constexpr char kAdvice[] = "; a snapshot is taken once, so make a new Snapshot for another";
  if (FormatStatusTime(now) >= status.expire_time) {
    return {State::kStalled, "Expired",
            absl::StrCat("it expired at ", status.expire_time, kAdvice)};
  }
  return {State::kStalled, "SnapshotDeleted", absl::StrCat("the broker no longer has it", kAdvice)};
}

// A default that nobody wrote down must not drop the messages of a resource that it adopts.
std::optional<Outcome> CheckAdoption(const Spec& spec, const Resource& actual) {
  const auto refuse = [](absl::string_view field, const absl::AlphaNum& value) {
    return Outcome{
        State::kStalled, "WouldDropMessages",
        absl::StrCat("it exists with ", field, " ", value,
                     ", and the default would drop messages; set ", field, " to adopt it")};
  };
  if (!spec.states_retention && Retention(actual) > Retention(spec.resource)) {
    return refuse("messageRetentionDuration",
                  absl::StrCat(absl::ToInt64Seconds(Retention(actual)), "s"));
  }
  const auto* subscription = std::get_if<pubsub::Subscription>(&actual);
  if (!spec.states_retain_acked && subscription && subscription->retain_acked_messages()) {
    return refuse("retainAckedMessages", "true");
  }
  return std::nullopt;
}

// Gives `desired` its dead-letter topic, or says what that waits for.
std::optional<Outcome> ResolveDeadLetterTopic(const Spec& spec, const FindManifest& find,
                                              Resource& desired) {
  if (!spec.dead_letter_topic) return std::nullopt;
  const Resolved topic = Resolve(*spec.dead_letter_topic, find);
  std::get<pubsub::Subscription>(desired).mutable_dead_letter_policy()->set_dead_letter_topic(
      topic.name);
  return topic.obstacle;
}

void CopyDeadLetterPolicy(const pubsub::Subscription& from, pubsub::Subscription& to) {
  to.clear_dead_letter_policy();
  if (from.has_dead_letter_policy()) *to.mutable_dead_letter_policy() = from.dead_letter_policy();
}

bool IsDetached(const Resource& resource) {
  const auto* subscription = std::get_if<pubsub::Subscription>(&resource);
  return subscription != nullptr && subscription->detached();
}

// Why a subscription will never get another message, if that is so.
std::optional<Outcome> CheckAttached(const pubsub::Subscription& subscription) {
  if (subscription.detached()) {
    return Outcome{State::kStalled, "Detached",
                   "it was detached from its topic, which dropped its backlog and cannot be "
                   "undone; for a new subscription, delete this manifest and apply it again"};
  }
  if (subscription.topic() == kDeletedTopic) {
    return Outcome{State::kStalled, "TopicDeleted",
                   "its topic was deleted, so it gets no new messages, even from a new topic of "
                   "that name; drain its backlog, then delete this manifest and apply it again"};
  }
  return std::nullopt;
}

// Why the subscription that exists is not, or may not be, the one that the manifest means.
std::optional<Outcome> CheckIdentity(const Spec& spec, const pubsub::Subscription& actual,
                                     bool adopting, const FindManifest& find) {
  if (actual.topic() != kDeletedTopic) {
    const Resolved topic = Resolve(*spec.parent, find);
    // Once the topic has been checked, the subscription works without that manifest.
    if (topic.obstacle && adopting) return topic.obstacle;
    if (!topic.obstacle && topic.name != actual.topic()) {
      return Outcome{
          State::kStalled, "TopicMismatch",
          absl::StrCat("it exists on topic ", Quote(actual.topic()), ", not ", Quote(topic.name),
                       "; make the manifest again with that topicRef, or with another name")};
    }
  }
  if (const std::optional<ImmutableChange> change = FindImmutableChange(spec.resource, actual)) {
    return Outcome{State::kStalled, "ImmutableFieldMismatch",
                   absl::StrCat("it exists with ", change->field, " ", change->actual,
                                ", which cannot be changed; set ", change->field,
                                " to that, or make a manifest with another name")};
  }
  return std::nullopt;
}

Plan PlanCreate(const ManifestObject& owner, const FindManifest& find, absl::Time now) {
  if (!owner.status.expire_time.empty()) return {.outcome = SnapshotGone(owner.status, now)};
  const Spec& spec = *owner.manifest.spec;
  const Resolved parent = spec.parent ? Resolve(*spec.parent, find) : Resolved();
  if (parent.obstacle) return {.outcome = *parent.obstacle};
  Plan plan{.manage = true, .desired = spec.resource, .create = true, .parent = parent.name};
  if (const auto obstacle = ResolveDeadLetterTopic(spec, find, plan.desired)) {
    return {.outcome = *obstacle};
  }
  return plan;
}

Plan PlanUpdate(const ManifestObject& owner, const Resource& actual, const FindManifest& find) {
  const Spec& spec = *owner.manifest.spec;
  const bool adopting = owner.status.external_ref.empty();
  Plan plan{.manage = true, .desired = spec.resource};

  if (const auto* subscription = std::get_if<pubsub::Subscription>(&actual)) {
    if (const auto refusal = CheckIdentity(spec, *subscription, adopting, find)) {
      return {.outcome = *refusal};
    }
    if (const auto obstacle = ResolveDeadLetterTopic(spec, find, plan.desired)) {
      if (adopting) return {.outcome = *obstacle};
      // Only the policy waits, and the one in force stays meanwhile.
      CopyDeadLetterPolicy(*subscription, std::get<pubsub::Subscription>(plan.desired));
      plan.outcome = *obstacle;
    }
    plan.outcome = CheckAttached(*subscription).value_or(plan.outcome);
  }
  if (const auto refusal = adopting ? CheckAdoption(spec, actual) : std::nullopt) {
    return {.outcome = *refusal};
  }
  plan.update = ChangedFields(plan.desired, actual);
  return plan;
}

// It is the broker that carries out each id once.
void PlanSeek(const ManifestObject& owner, const FindManifest& find, Plan& plan) {
  const std::optional<Seek>& seek = owner.manifest.spec->seek;
  if (!seek) return;
  v1::SeekRequest request;
  request.set_id(seek->id);
  request.mutable_seek()->set_subscription(owner.manifest.resource_name);
  if (seek->id == owner.status.last_seek_id) {
    // A subscription that was made again must learn the id too, since the status can be lost.
    request.set_record_only(true);
  } else if (const auto* time = std::get_if<absl::Time>(&seek->target)) {
    *request.mutable_seek()->mutable_time() = ToProto(*time);
  } else {
    const Resolved snapshot = Resolve(std::get<Reference>(seek->target), find);
    if (snapshot.obstacle) {
      plan.outcome = *snapshot.obstacle;
      return;
    }
    request.mutable_seek()->set_snapshot(snapshot.name);
  }
  plan.seek = std::move(request);
}

}  // namespace

const ManifestObject* ChooseOwner(const Claimants& claimants) {
  const auto rank = [](const ManifestObject& object) {
    const bool manages = object.HasFinalizer() || !object.status.external_ref.empty();
    return std::tuple(!manages, !object.manifest.spec.ok(), object.creation_time,
                      object.manifest.id.name);
  };
  const ManifestObject* owner = nullptr;
  for (const auto& claimant : claimants) {
    if (claimant->deleting()) continue;
    if (owner == nullptr || rank(*claimant) < rank(*owner)) owner = claimant.get();
  }
  return owner;
}

Outcome LostTo(const ManifestObject& owner) {
  return {State::kStalled, "ManagementConflict",
          absl::StrCat(Describe(owner.manifest.id), " also names ", owner.manifest.resource_name,
                       " and comes first; delete either manifest, which leaves the ",
                       Noun(owner.manifest.id.kind), " to the other")};
}

std::optional<std::string> ReasonToKeep(const ManifestObject& object, const Claimants& claimants) {
  if (object.manifest.abandon) return "its deletion policy says so";
  for (const auto& other : claimants) {
    if (!other->deleting() || other->manifest.abandon) {
      return absl::StrCat(Describe(other->manifest.id), " also names it");
    }
  }
  return std::nullopt;
}

Plan MakePlan(const ManifestObject& owner, const std::optional<Resource>& actual,
              const FindManifest& find, absl::Time now) {
  Plan plan = actual ? PlanUpdate(owner, *actual, find) : PlanCreate(owner, find, now);
  if (plan.manage && !(actual && IsDetached(*actual))) PlanSeek(owner, find, plan);
  return plan;
}

Outcome DeadLetterTopicMissing(const std::string& topic) {
  return {State::kStalled, "DeadLetterTopicMissing",
          absl::StrCat("its dead-letter topic ", Quote(topic),
                       " does not exist, so messages that have used up their attempts stay and are "
                       "delivered again; create that topic, or change deadLetterPolicy")};
}

Outcome BrokerFailure(absl::string_view verb, const absl::Status& failure) {
  if (absl::IsUnavailable(failure) || absl::IsDeadlineExceeded(failure)) {
    return {State::kFailed, "BrokerUnavailable",
            "the broker is not available; check its pods and the operator's log. The operator "
            "keeps trying"};
  }
  if (absl::IsInvalidArgument(failure) || absl::IsUnimplemented(failure)) {
    return {State::kStalled, "InvalidSpec",
            absl::StrCat("the broker refuses it: ", failure.message())};
  }
  return {State::kFailed, absl::StrCat(verb, "Failed"), std::string(failure.message())};
}

}  // namespace tidings
