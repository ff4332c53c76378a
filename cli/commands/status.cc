#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "cli/client/backlog_figures.h"
#include "cli/client/connection.h"
#include "cli/commands/api_json.h"
#include "cli/commands/commands.h"
#include "cli/commands/problems.h"
#include "cli/files/resource_name.h"
#include "cli/terminal/console.h"
#include "cli/terminal/figures.h"
#include "cli/terminal/table.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

struct Health {
  v1::Cluster cluster;
  bool backlogs_known = false;
  int64_t subscriptions = 0;
  int64_t unknown_backlogs = 0;
  int64_t messages = 0;
  int64_t bytes = 0;
  std::vector<std::string> problems = {};
};

// An empty `project` stands for all. A cluster without a majority has no backlogs to tell, and its
// status is wanted at once, so they get one try.
void AddBacklogs(Connection& connection, const std::string& project, Health& health) {
  const absl::StatusOr<v1::BacklogUpdate> update = ReadBacklogsOnce(connection.client());
  health.backlogs_known = update.ok();
  if (!update.ok()) {
    health.problems.push_back(
        absl::StrCat("the backlogs are unknown: ", update.status().message()));
    return;
  }
  for (const v1::SubscriptionBacklog& backlog : update->changed()) {
    if (!project.empty() && SplitName(backlog.subscription()).project != project) continue;
    ++health.subscriptions;
    if (const auto sum = SumRegions(backlog)) {
      health.messages += sum->messages();
      health.bytes += sum->bytes();
    } else {
      ++health.unknown_backlogs;
    }
    std::ranges::move(SubscriptionProblems(backlog), std::back_inserter(health.problems));
  }
}

std::string StateOf(const v1::Cluster::Broker& broker) {
  if (!broker.reachable()) return "unreachable";
  if (broker.stopping()) return "stopping";
  if (broker.disk_full()) return "disk-full";
  return broker.ready() ? "ready" : "not-ready";
}

std::string AsText(const Health& health, const std::string& endpoint) {
  const v1::Cluster& cluster = health.cluster;
  std::vector<Row> rows = {{"BROKER", "STATE", "ZONE", "ADDRESS", "REPLICAS", "LEADERS"}};
  for (const v1::Cluster::Broker& broker : cluster.brokers()) {
    rows.push_back({absl::StrCat(broker.node_id()), StateOf(broker), broker.zone(),
                    broker.address(), absl::StrCat(broker.replicas()),
                    absl::StrCat(broker.leaders())});
  }
  std::string text =
      absl::StrCat("Cluster ", cluster.id(), ", as broker ", cluster.answering_node_id(), " at ",
                   endpoint, " sees it\n\n", FormatTable(rows), "\n");
  if (health.backlogs_known) {
    absl::StrAppend(&text, Counted(health.subscriptions, "subscription"), ", ",
                    Counted(health.messages, "unacknowledged message"), ", ",
                    FormatBytes(health.bytes));
    if (health.unknown_backlogs > 0) {
      absl::StrAppend(&text, ", and ", Counted(health.unknown_backlogs, "unknown backlog"));
    }
    text += "\n";
  }
  text += health.problems.empty() ? "No problems\n" : "Problems:\n";
  for (const std::string& problem : health.problems) absl::StrAppend(&text, "  ", problem, "\n");
  return text;
}

std::string AsJson(const Health& health) {
  nlohmann::ordered_json object = {{"problems", health.problems}};
  if (health.backlogs_known) {
    object["backlog"] = {{"subscriptions", health.subscriptions},
                         {"unknown", health.unknown_backlogs},
                         {"messages", health.messages},
                         {"bytes", health.bytes}};
  }
  object["cluster"] =
      nlohmann::ordered_json::parse(ApiJson(health.cluster, /*with_defaults=*/true));
  return object.dump(1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

absl::Status ShowStatus(const Arguments& arguments, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Target target, Target::From(arguments));
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(target, stop));
  Health health;
  ASSIGN_OR_RETURN(health.cluster, connection->Call(&BrokerClient::GetCluster));
  health.problems = ClusterProblems(health.cluster);
  AddBacklogs(*connection, arguments.Has("namespace") ? target.project : "", health);

  RETURN_IF_ERROR(
      Print(arguments.Text("output") == "json" ? AsJson(health) : AsText(health, target.endpoint)));
  if (health.problems.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("found ", Counted(health.problems.size(), "problem")));
}

}  // namespace

Command StatusCommand() {
  return {.name = "status",
          .summary = "Show the brokers, the backlog and any problems",
          .details =
              "It covers every project unless -n is given, and exits with 1 if it finds a problem.",
          .examples = {"tidings status", "tidings status -o json | jq .problems"},
          .flags = {{.name = "output",
                     .letter = 'o',
                     .takes = Takes::kChoice,
                     .value_name = "FORMAT",
                     .help = "The format",
                     .default_value = "text",
                     .choices = {"text", "json"}}},
          .run = ShowStatus};
}

}  // namespace tidings::cli
