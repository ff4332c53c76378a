#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/client/connection.h"
#include "cli/commands/api_json.h"
#include "cli/commands/commands.h"
#include "cli/commands/resource_tables.h"
#include "cli/commands/tail_label.h"
#include "cli/files/manifest_writer.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

// Empty kinds are absent.
using Found = std::map<Kind, std::vector<Resource>>;

absl::StatusOr<std::vector<Kind>> KindsAskedFor(const std::vector<std::string>& operands) {
  if (operands.empty() || operands == std::vector<std::string>{"all"}) {
    return std::vector<Kind>(std::begin(kKinds), std::end(kKinds));
  }
  ASSIGN_OR_RETURN(const Kind kind, ParseKind(operands[0]));
  return std::vector{kind};
}

absl::StatusOr<Found> Read(Connection& connection, const std::vector<Kind>& kinds,
                           const std::vector<std::string>& operands) {
  Found found;
  for (size_t i = 1; i < operands.size(); ++i) {
    ASSIGN_OR_RETURN(const std::string name, connection.target().Resolve(kinds[0], operands[i]));
    ASSIGN_OR_RETURN(Resource resource, connection.Call(&BrokerClient::Get, kinds[0], name));
    found[kinds[0]].push_back(std::move(resource));
  }
  if (!found.empty()) return found;
  for (const Kind kind : kinds) {
    ASSIGN_OR_RETURN(auto resources, connection.List(kind, connection.target().project));
    if (!resources.empty()) found[kind] = std::move(resources);
  }
  return found;
}

// The API cannot list projects, but the backlogs name those that have a subscription.
void NoteNothingFound(Connection& connection, const std::vector<Kind>& kinds) {
  constexpr size_t kShown = 10;
  const std::string& project = connection.target().project;
  std::set<std::string> others;
  const auto backlogs = ReadBacklogsOnce(connection.client()).value_or(v1::BacklogUpdate());
  for (const auto& backlog : backlogs.changed()) {
    const std::string other = SplitName(backlog.subscription()).project;
    if (other != project && others.size() < kShown) others.insert(other);
  }
  Note(absl::StrCat("the project ", Quote(project), " has no ",
                    kinds.size() == 1 ? Plural(kinds[0]) : "resources",
                    others.empty() ? "" : "; try -n with one of: ", absl::StrJoin(others, ", ")));
}

std::string AsTables(Connection& connection, const Found& found) {
  v1::BacklogUpdate backlogs;
  if (found.contains(Kind::kSubscription)) {
    backlogs = ReadBacklogsOnce(connection.client()).value_or(backlogs);
  }
  std::vector<std::string> tables;
  for (const auto& [kind, resources] : found) {
    tables.push_back(FormatResources(resources, connection.target().project, backlogs));
  }
  return absl::StrJoin(tables, "\n");
}

std::string AsNames(const Found& found) {
  std::string text;
  for (const auto& [kind, resources] : found) {
    for (const Resource& resource : resources) absl::StrAppend(&text, NameOf(resource), "\n");
  }
  return text;
}

std::string AsJson(const Found& found, bool single) {
  std::vector<std::string> objects;
  for (const auto& [kind, resources] : found) {
    for (const Resource& resource : resources) {
      objects.push_back(std::visit([](const auto& each) { return ApiJson(each); }, resource));
    }
  }
  return single ? objects[0] + "\n" : absl::StrCat("[", absl::StrJoin(objects, ",\n"), "]\n");
}

// Why no manifest could be applied for it, or "".
std::string ReasonToLeaveOut(const pubsub::Subscription& subscription) {
  if (subscription.detached()) return "it is detached";
  if (subscription.topic() == kDeletedTopic) return "its topic was deleted";
  return subscription.labels().contains(kTailLabel) ? "it belongs to a `tidings tail`" : "";
}

// The first subscription of each topic that a manifest may name.
absl::StatusOr<std::map<std::string, std::string>> SubscriptionsByTopic(
    Connection& connection, const std::vector<Resource>& snapshots) {
  std::set<std::string> projects;
  for (const Resource& snapshot : snapshots) projects.insert(SplitName(NameOf(snapshot)).project);
  std::map<std::string, std::string> by_topic;
  for (const std::string& project : projects) {
    ASSIGN_OR_RETURN(const auto resources, connection.List(Kind::kSubscription, project));
    for (const Resource& resource : resources) {
      const auto& subscription = std::get<pubsub::Subscription>(resource);
      if (!ReasonToLeaveOut(subscription).empty()) continue;
      by_topic.emplace(subscription.topic(), subscription.name());
    }
  }
  return by_topic;
}

absl::StatusOr<std::string> AsManifests(Connection& connection, Found found) {
  const auto leave_out = [](const Resource& resource, absl::string_view reason) {
    Note(absl::StrCat("left out the ", Noun(KindOf(resource)), " ", ShortName(NameOf(resource)),
                      ": ", reason));
  };
  std::string text;
  for (const Resource& topic : found[Kind::kTopic]) text += WriteManifest(topic);
  for (const Resource& subscription : found[Kind::kSubscription]) {
    const std::string reason = ReasonToLeaveOut(std::get<pubsub::Subscription>(subscription));
    if (reason.empty()) {
      text += WriteManifest(subscription);
    } else {
      leave_out(subscription, reason);
    }
  }
  ASSIGN_OR_RETURN(const auto by_topic, SubscriptionsByTopic(connection, found[Kind::kSnapshot]));
  for (const Resource& snapshot : found[Kind::kSnapshot]) {
    const auto source = by_topic.find(std::get<pubsub::Snapshot>(snapshot).topic());
    if (source != by_topic.end()) {
      absl::StrAppend(&text, WriteManifest(snapshot, source->second),
                      "# The broker does not record a snapshot's subscription; that is one of its "
                      "topic.\n");
    } else {
      leave_out(snapshot, "its manifest must name a subscription, and its topic has none here");
    }
  }
  return text;
}

absl::Status Get(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const std::vector<Kind> kinds, KindsAskedFor(arguments.operands));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  ASSIGN_OR_RETURN(const Found found, Read(*connection, kinds, arguments.operands));
  if (found.empty()) NoteNothingFound(*connection, kinds);

  const std::string format = arguments.Text("output");
  if (format == "table") return Print(AsTables(*connection, found));
  if (format == "name") return Print(AsNames(found));
  if (format == "json") return Print(AsJson(found, /*single=*/arguments.operands.size() == 2));
  ASSIGN_OR_RETURN(const std::string manifests, AsManifests(*connection, found));
  return Print(manifests);
}

}  // namespace

Command GetCommand() {
  return {.name = "get",
          .summary = "Show a project's topics, subscriptions and snapshots",
          .details =
              "-o yaml gives manifests that `apply` and kubectl take. -o json gives the API's\n"
              "resources: an object for one NAME, and otherwise a list.",
          .examples = {"tidings get -n shop", "tidings get subscription shop/billing -o json",
                       "tidings get -n shop -o yaml > shop.yaml"},
          .operands = {{.name = "KIND",
                        .takes = Takes::kChoice,
                        .optional = true,
                        .choices = {"topics", "subscriptions", "snapshots", "all"}},
                       {"NAME", Takes::kNameOfThatKind, /*optional=*/true, /*repeats=*/true}},
          .flags = {{.name = "output",
                     .letter = 'o',
                     .takes = Takes::kChoice,
                     .value_name = "FORMAT",
                     .help = "The format",
                     .default_value = "table",
                     .choices = {"table", "json", "yaml", "name"}}},
          .run = Get};
}

}  // namespace tidings::cli
