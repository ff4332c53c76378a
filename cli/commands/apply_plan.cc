#include "cli/commands/apply_plan.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "broker/rules/snapshot_rules.h"
#include "broker/rules/subscription_rules.h"
#include "broker/rules/topic_rules.h"
#include "cli/files/resource_name.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

constexpr size_t kMaxSeekIdBytes = 253;

// The operator's plans for a set of files. No manifest is stored anywhere, so each adopts its
// resource afresh, and every reference resolves; whether its resource exists is checked apart.
class Planner {
 public:
  explicit Planner(const std::vector<ManifestFile>& files) {
    for (const ManifestFile& file : files) names_[file.manifest.id] = file.manifest.resource_name;
  }

  Plan PlanFor(const Manifest& manifest, const std::optional<Resource>& actual = {}) const {
    const auto find = [this](const ManifestId& id) {
      auto object = std::make_shared<ManifestObject>();
      object->status.external_ref =
          names_.contains(id) ? names_.at(id) : JoinName(id.kind, {id.name_space, id.name});
      return object;
    };
    ManifestObject owner;
    owner.manifest = manifest;
    return MakePlan(owner, actual, find, absl::UnixEpoch());
  }

 private:
  std::map<ManifestId, std::string> names_;
};

std::string DeadLetterTopicOf(const Resource& resource) {
  const auto* subscription = std::get_if<pubsub::Subscription>(&resource);
  return subscription != nullptr ? subscription->dead_letter_policy().dead_letter_topic() : "";
}

std::string SeekSnapshotOf(const Plan& plan) {
  return plan.seek ? plan.seek->seek().snapshot() : "";
}

absl::Status CheckCreate(const Plan& plan) {
  if (const auto* topic = std::get_if<pubsub::Topic>(&plan.desired)) {
    return NewTopic(*topic).status();
  }
  if (const auto* snapshot = std::get_if<pubsub::Snapshot>(&plan.desired)) {
    pubsub::CreateSnapshotRequest request;
    request.set_name(snapshot->name());
    request.set_subscription(plan.parent);
    *request.mutable_labels() = snapshot->labels();
    return CheckCreateSnapshot(request);
  }
  auto subscription = std::get<pubsub::Subscription>(plan.desired);
  subscription.set_topic(plan.parent);
  RETURN_IF_ERROR(NewSubscription(subscription).status());
  if (!plan.seek) return absl::OkStatus();
  if (plan.seek->id().empty() || plan.seek->id().size() > kMaxSeekIdBytes) {
    return absl::InvalidArgumentError(absl::StrCat("seek.id is ", Quote(plan.seek->id()),
                                                   "; it needs 1 to ", kMaxSeekIdBytes, " bytes"));
  }
  return CheckSeek(plan.seek->seek());
}

std::vector<std::string> ManifestPath(const Manifest& manifest, absl::string_view api_field) {
  static const std::map<absl::string_view, absl::string_view> kRenamed = {
      {"topic", "topicRef"},
      {"subscription", "subscriptionRef"},
      {"snapshot", "seek.snapshotRef"},
      {"time", "seek.time"},
      {"dead_letter_policy.dead_letter_topic", "deadLetterPolicy.deadLetterTopicRef"}};
  if (api_field == "name") {
    if (SplitName(manifest.resource_name).id == manifest.id.name) return {"metadata", "name"};
    return {"spec", "resourceID"};
  }
  if (api_field == "labels" && manifest.id.kind != Kind::kSnapshot) return {"metadata", "labels"};
  const auto renamed = kRenamed.find(api_field);
  return absl::StrSplit(
      absl::StrCat("spec.", renamed != kRenamed.end() ? std::string(renamed->second)
                                                      : ManifestFieldName(api_field)),
      '.');
}

// The broker's errors start with the field, which becomes the manifest's.
std::string Locate(const ManifestFile& file, absl::string_view error) {
  const absl::string_view field =
      error.substr(0, error.find_first_not_of("abcdefghijklmnopqrstuvwxyz_."));
  const std::vector<std::string> path = ManifestPath(file.manifest, field);
  if (file.Where(path) == file.Where({"spec"}) &&
      !absl::StartsWith(error.substr(field.size()), " is ")) {
    return absl::StrCat(file.Where(), ": ", error);
  }
  return absl::StrCat(file.Where(path), ": ", absl::StrJoin(path, "."), error.substr(field.size()));
}

std::string About(const ManifestFile& file, const std::vector<std::string>& path,
                  absl::string_view message) {
  return absl::StrCat(file.Where(path), ": ", Noun(file.manifest.id.kind), " ",
                      ShortName(file.manifest.resource_name), ": ", message);
}

std::string Missing(const ManifestFile& file, const Reference& reference, const std::string& name) {
  return About(file, absl::StrSplit("spec." + reference.field, '.'),
               absl::StrCat(reference.field, " names the ", Noun(reference.manifest.kind), " ",
                            ShortName(name), ", which neither these files nor the broker has"));
}

// The topic of each resource that will exist when the steps so far are done. A topic's is itself.
using Topics = std::map<std::string, std::string>;

std::string TopicOf(const Resource& resource) {
  if (const auto* subscription = std::get_if<pubsub::Subscription>(&resource)) {
    return subscription->topic();
  }
  if (const auto* snapshot = std::get_if<pubsub::Snapshot>(&resource)) return snapshot->topic();
  return NameOf(resource);
}

void AddStep(const ManifestFile& file, Plan plan, const std::optional<Resource>& actual,
             Topics& topics, ApplyPlan& result) {
  const Spec& spec = *file.manifest.spec;
  const std::string& name = file.manifest.resource_name;
  if (plan.outcome.state != Outcome::State::kReady) {
    const bool drops = plan.outcome.reason == "WouldDropMessages";
    result.errors.push_back(
        About(file, {}, plan.outcome.message + (drops ? ", or pass --allow-message-loss" : "")));
    return;
  }
  if (plan.create && spec.parent && !topics.contains(plan.parent)) {
    result.errors.push_back(Missing(file, *spec.parent, plan.parent));
  }
  if (plan.create) topics[name] = topics.contains(plan.parent) ? topics.at(plan.parent) : name;

  const std::string dead_letter_topic = DeadLetterTopicOf(plan.desired);
  if (spec.dead_letter_topic && !topics.contains(dead_letter_topic)) {
    if (actual && std::ranges::count(plan.update, "dead_letter_policy") == 0) {
      result.notes.push_back(About(file, {"spec", "deadLetterPolicy"},
                                   DeadLetterTopicMissing(dead_letter_topic).message));
    } else {
      result.errors.push_back(Missing(file, *spec.dead_letter_topic, dead_letter_topic));
    }
  }
  if (spec.autoscale) {
    result.notes.push_back(
        About(file, {"spec", "autoscale"}, "autoscale needs the operator, so nothing is scaled"));
  }
  result.steps.push_back({&file, std::move(plan)});
}

std::string SeekObstacle(const Step& step, const Topics& topics) {
  const std::string snapshot = SeekSnapshotOf(step.plan);
  if (snapshot.empty()) return "";
  const Manifest& manifest = step.file->manifest;
  if (!topics.contains(snapshot)) {
    return Missing(*step.file, std::get<Reference>(manifest.spec->seek->target), snapshot);
  }
  if (topics.at(snapshot) == topics.at(manifest.resource_name)) return "";
  return About(*step.file, {"spec", "seek"},
               absl::StrCat("it cannot seek to the snapshot ", ShortName(snapshot),
                            ", which is of another topic, ", ShortName(topics.at(snapshot))));
}

}  // namespace

std::vector<std::string> CheckValues(const std::vector<ManifestFile>& files) {
  const Planner planner(files);
  std::vector<std::string> errors;
  for (const ManifestFile& file : files) {
    const absl::Status checked = CheckCreate(planner.PlanFor(file.manifest));
    if (!checked.ok()) errors.push_back(Locate(file, checked.message()));
  }
  return errors;
}

std::map<std::string, Kind> NamesToRead(const std::vector<ManifestFile>& files) {
  const Planner planner(files);
  std::map<std::string, Kind> names;
  for (const ManifestFile& file : files) {
    const Manifest& manifest = file.manifest;
    const Plan plan = planner.PlanFor(manifest);
    names[manifest.resource_name] = manifest.id.kind;
    if (manifest.spec->parent) names[plan.parent] = manifest.spec->parent->manifest.kind;
    names[DeadLetterTopicOf(plan.desired)] = Kind::kTopic;
    names[SeekSnapshotOf(plan)] = Kind::kSnapshot;
  }
  names.erase("");
  return names;
}

ApplyPlan PlanApply(const std::vector<ManifestFile>& files,
                    const std::map<std::string, Resource>& existing) {
  const Planner planner(files);
  Topics topics;
  for (const auto& [name, resource] : existing) topics[name] = TopicOf(resource);

  ApplyPlan result;
  for (const Kind kind : kKinds) {
    for (const ManifestFile& file : files) {
      if (file.manifest.id.kind != kind) continue;
      const auto found = existing.find(file.manifest.resource_name);
      const auto actual = found != existing.end() ? std::optional(found->second) : std::nullopt;
      AddStep(file, planner.PlanFor(file.manifest, actual), actual, topics, result);
    }
  }
  for (Step& step : result.steps) step.seek_obstacle = SeekObstacle(step, topics);
  return result;
}

std::string ManifestFieldName(absl::string_view api_field) {
  std::string name;
  for (size_t i = 0; i < api_field.size(); ++i) {
    const bool starts_word = i > 0 && api_field[i - 1] == '_';
    if (api_field[i] != '_') name += starts_word ? absl::ascii_toupper(api_field[i]) : api_field[i];
  }
  return name;
}

}  // namespace tidings::cli
