#include "operator/reconcile/reconciler.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "common/log.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// How often changes made behind a manifest's back are looked for.
constexpr absl::Duration kDriftInterval = absl::Minutes(2);

bool IsNewTrouble(const ManifestStatus& before, const std::string& type, const Condition& now) {
  if (type == kStalled || now.holds) return false;
  const auto former = before.conditions.find(type);
  return former == before.conditions.end() || former->second.message != now.message;
}

}  // namespace

Requeue Reconciler::Reconcile(const std::string& resource_name) {
  const std::optional<Claimants> claimants = cache_.FindClaimants(resource_name);
  if (!claimants) return Requeue::After(kDriftInterval);
  const ManifestObject* owner = ChooseOwner(*claimants);
  if (owner == nullptr) autoscaler_.Forget(resource_name);
  if (claimants->empty()) return Requeue::Never();

  bool failed = false;
  for (const auto& claimant : *claimants) {
    ManifestObject object = *claimant;
    const absl::StatusOr<Outcome> outcome = object.deleting()         ? Finalize(object, *claimants)
                                            : claimant.get() == owner ? Manage(object)
                                                                      : StandBy(object, *owner);
    failed |= !outcome.ok() || outcome->state == Outcome::State::kFailed;
    // These only mean that the watch is about to bring a change.
    const bool overtaken = absl::IsAborted(outcome.status()) || absl::IsNotFound(outcome.status());
    if (!outcome.ok() && !overtaken && !client_.stop().stop_requested()) {
      LogWarning("cannot reconcile",
                 {{"resource", resource_name}, {"error", outcome.status().message()}});
    }
  }
  return failed ? Requeue::WithBackoff()
                : Requeue::After(RandomDuration(kDriftInterval / 2, kDriftInterval));
}

void Reconciler::ResumeAutoscaling(const std::string& resource_name) {
  const Claimants claimants = cache_.FindClaimants(resource_name).value_or(Claimants());
  if (const ManifestObject* owner = ChooseOwner(claimants)) {
    ManifestStatus unsaved = owner->status;
    SyncAutoscaler(*owner, unsaved);
  }
}

absl::StatusOr<Outcome> Reconciler::Manage(ManifestObject& owner) {
  ManifestStatus status = owner.status;
  ASSIGN_OR_RETURN(Outcome outcome, Converge(owner, status));
  SyncAutoscaler(owner, status);
  return Report(owner, std::move(status), std::move(outcome));
}

absl::StatusOr<Outcome> Reconciler::StandBy(ManifestObject& object, const ManifestObject& owner) {
  RETURN_IF_ERROR(SetFinalizer(object, false));
  ManifestStatus status = object.status;
  status.external_ref.clear();
  status.conditions.erase(kAutoscaling);
  return Report(object, std::move(status), LostTo(owner));
}

absl::StatusOr<Outcome> Reconciler::Finalize(ManifestObject& object, const Claimants& claimants) {
  if (!object.HasFinalizer()) return Outcome();
  const Manifest& manifest = object.manifest;
  std::optional<std::string> reason_to_keep = ReasonToKeep(object, claimants);
  if (!reason_to_keep) {
    // Neither answer may come from a cache, since what follows cannot be undone.
    const absl::StatusOr<bool> with_crd = IsDeletedWithItsCrd(object);
    if (!with_crd.ok()) {
      return Report(
          object, object.status,
          {Outcome::State::kFailed, "DeleteFailed",
           absl::StrCat("cannot check that its CRD is staying: ", with_crd.status().message())});
    }
    RETURN_IF_ERROR(CheckUnchanged(object));
    if (*with_crd) reason_to_keep = "its CRD was deleted";
  }
  if (!reason_to_keep) {
    const absl::Status deleted = broker_.Delete(manifest.id.kind, manifest.resource_name);
    // A name that the broker refuses cannot exist.
    if (!deleted.ok() && !absl::IsNotFound(deleted) && !absl::IsInvalidArgument(deleted)) {
      return Report(object, object.status, Failed("Delete", object, deleted));
    }
    if (deleted.ok()) Announce(object, "Deleted", absl::StrCat("deleted ", manifest.resource_name));
  }
  RETURN_IF_ERROR(SetFinalizer(object, false));
  if (reason_to_keep) {
    Announce(object, "Abandoned",
             absl::StrCat("kept ", manifest.resource_name, " because ", *reason_to_keep));
  }
  return Outcome();
}

absl::StatusOr<Outcome> Reconciler::Converge(ManifestObject& owner, ManifestStatus& status) {
  const Manifest& manifest = owner.manifest;
  if (!manifest.spec.ok()) {
    return Outcome{Outcome::State::kStalled, "InvalidSpec",
                   std::string(manifest.spec.status().message())};
  }
  const absl::StatusOr<Resource> read = broker_.Get(manifest.id.kind, manifest.resource_name);
  if (!read.ok() && !absl::IsNotFound(read.status())) return Failed("Read", owner, read.status());
  const std::optional<Resource> actual = read.ok() ? std::optional(*read) : std::nullopt;

  const Plan plan = MakePlan(
      owner, actual, [this](const ManifestId& id) { return cache_.Find(id); }, absl::Now());
  RETURN_IF_ERROR(SetFinalizer(owner, plan.manage));
  status.external_ref = plan.manage && actual ? manifest.resource_name : "";
  if (!plan.manage) return plan.outcome;
  const Outcome outcome = CarryOut(plan, owner, actual, status);
  const bool untroubled =
      outcome.state == Outcome::State::kReady || outcome.state == Outcome::State::kWaiting;
  return untroubled ? CheckDeadLetterTopic(owner, plan.desired).value_or(outcome) : outcome;
}

// The backlog feed only says when to look: while it is down, it would clear a trouble that lasts.
std::optional<Outcome> Reconciler::CheckDeadLetterTopic(const ManifestObject& owner,
                                                        const Resource& resource) {
  const auto* subscription = std::get_if<pubsub::Subscription>(&resource);
  if (subscription == nullptr || !subscription->has_dead_letter_policy()) return std::nullopt;
  const std::string& topic = subscription->dead_letter_policy().dead_letter_topic();
  const absl::Status read = broker_.Get(Kind::kTopic, topic).status();
  if (read.ok()) return std::nullopt;
  return absl::IsNotFound(read) ? DeadLetterTopicMissing(topic) : Failed("Read", owner, read);
}

Outcome Reconciler::CarryOut(const Plan& plan, const ManifestObject& owner,
                             std::optional<Resource> actual, ManifestStatus& status) {
  const std::string& name = owner.manifest.resource_name;
  if (plan.create) {
    absl::StatusOr<Resource> created = broker_.Create(plan.desired, plan.parent);
    if (!created.ok()) return Failed("Create", owner, created.status());
    actual = *std::move(created);
    status.external_ref = name;
    const bool again = !owner.status.external_ref.empty();
    Announce(
        owner, again ? "Recreated" : "Created",
        absl::StrCat("created ", name, again ? " again, since the broker no longer had it" : ""),
        /*warning=*/again);
  }
  if (const auto* snapshot = std::get_if<pubsub::Snapshot>(&*actual)) {
    status.expire_time = FormatStatusTime(FromProto(snapshot->expire_time()));
  }
  if (!plan.update.empty()) {
    const absl::Status updated = broker_.Update(plan.desired, plan.update).status();
    if (!updated.ok()) return Failed("Update", owner, updated);
    Announce(owner, "Updated", absl::StrCat("updated ", absl::StrJoin(plan.update, ", ")));
  }
  if (plan.seek) {
    const absl::StatusOr<bool> performed = broker_.Seek(*plan.seek);
    if (!performed.ok()) return Failed("Seek", owner, performed.status());
    if (plan.seek->record_only()) return plan.outcome;
    status.last_seek_id = plan.seek->id();
    Announce(owner, *performed ? "Seeked" : "SeekSkipped",
             absl::StrCat("seek ", Quote(plan.seek->id()),
                          *performed ? " is done" : " was done before; a new seek needs a new id"));
  }
  return plan.outcome;
}

void Reconciler::SyncAutoscaler(const ManifestObject& owner, ManifestStatus& status) {
  const Manifest& manifest = owner.manifest;
  if (status.external_ref.empty() || !manifest.spec.ok() || !manifest.spec->autoscale) {
    autoscaler_.Forget(manifest.resource_name);
    status.conditions.erase(kAutoscaling);
    return;
  }
  if (const std::optional<AutoscaleReport> report =
          autoscaler_.Track(manifest.resource_name, owner.Reference(), *manifest.spec->autoscale)) {
    SetCondition(status, kAutoscaling,
                 {report->active, report->reason, report->message, owner.generation}, absl::Now());
  }
}

// Deleting a CRD deletes every manifest of its kind, and nobody means that to delete messages.
absl::StatusOr<bool> Reconciler::IsDeletedWithItsCrd(const ManifestObject& object) {
  const absl::StatusOr<kube::Json> crd =
      client_.Get(absl::StrCat("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/",
                               Plural(object.manifest.id.kind), ".", kManifestGroup));
  if (absl::IsNotFound(crd.status())) return true;
  RETURN_IF_ERROR(crd.status());
  if (!kube::StringAt(*crd, "metadata.deletionTimestamp").empty()) return true;
  // A CRD that is forced away leaves its manifests in etcd, half deleted, for the next one to show.
  return object.deletion_time <= kube::StringAt(*crd, "metadata.creationTimestamp");
}

absl::Status Reconciler::CheckUnchanged(const ManifestObject& object) {
  ASSIGN_OR_RETURN(const kube::Json current, client_.Get(object.Path()));
  if (kube::StringAt(current, "metadata.resourceVersion") != object.resource_version) {
    return absl::AbortedError("the manifest has changed");
  }
  return absl::OkStatus();
}

absl::Status Reconciler::SetFinalizer(ManifestObject& object, bool present) {
  const std::string version = object.resource_version;
  RETURN_IF_ERROR(WriteFinalizer(client_, object, present));
  if (object.resource_version != version) cache_.MarkSuperseded(object.manifest.id, version);
  return absl::OkStatus();
}

absl::StatusOr<Outcome> Reconciler::Report(ManifestObject& object, ManifestStatus status,
                                           Outcome outcome) {
  RecordOutcome(status, outcome, object.generation, absl::Now());
  const ManifestStatus before = object.status;
  const std::string version = object.resource_version;
  RETURN_IF_ERROR(WriteStatus(client_, object, status));
  if (object.resource_version != version) cache_.MarkSuperseded(object.manifest.id, version);

  for (const auto& [type, condition] : status.conditions) {
    if (!IsNewTrouble(before, type, condition)) continue;
    // Manifests that are applied together wait for each other as a matter of course.
    const bool routine = type == kReady && outcome.state == Outcome::State::kWaiting;
    Announce(object, condition.reason, condition.message, /*warning=*/!routine);
  }
  return outcome;
}

Outcome Reconciler::Failed(absl::string_view verb, const ManifestObject& object,
                           const absl::Status& failure) {
  if (!broker_.stop().stop_requested()) {
    LogInfo("a broker call failed", {{"call", verb},
                                     {"resource", object.manifest.resource_name},
                                     {"error", failure.ToString()}});
  }
  return BrokerFailure(verb, failure);
}

void Reconciler::Announce(const ManifestObject& object, std::string reason, std::string note,
                          bool warning) {
  events_.Record({.regarding = object.Reference(),
                  .warning = warning,
                  .action = "Reconcile",
                  .reason = std::move(reason),
                  .note = std::move(note)});
}

}  // namespace tidings
