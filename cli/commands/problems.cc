#include "cli/commands/problems.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/files/resource_name.h"

namespace tidings::cli {

std::vector<std::string> ClusterProblems(const v1::Cluster& cluster) {
  if (cluster.id().empty()) {
    return {"this broker has not joined a cluster; check that all of its --peers are running"};
  }
  std::vector<std::string> problems;
  for (const v1::Cluster::Broker& broker : cluster.brokers()) {
    const auto add = [&](absl::string_view problem) {
      problems.push_back(absl::StrCat("broker ", broker.node_id(), " ", problem));
    };
    // One that was scaled away is still listed, and holds nothing.
    if (!broker.reachable() && broker.node_id() < cluster.needed_brokers()) {
      add("does not answer; check its process and its network");
    }
    if (broker.reachable() && !broker.ready() && !broker.stopping()) {
      add("is not ready; it may be catching up, and its log says more");
    }
    if (broker.disk_full()) add("has a full disk, so publishes are refused; free or add space");
  }

  std::vector<std::string> leaderless;
  std::vector<std::string> under_replicated;
  for (const v1::Cluster::Group& group : cluster.groups()) {
    const std::string name = group.id() == 0 ? "the catalog" : absl::StrCat("shard ", group.id());
    if (!group.has_leader()) {
      leaderless.push_back(name);
    } else if (group.under_replicated()) {
      under_replicated.push_back(name);
    }
  }
  if (!leaderless.empty()) {
    problems.push_back(absl::StrCat("no leader is known for ", absl::StrJoin(leaderless, ", "),
                                    "; a majority of the brokers must be running"));
  }
  if (!under_replicated.empty()) {
    problems.push_back(absl::StrCat("a replica is missing or behind for ",
                                    absl::StrJoin(under_replicated, ", "),
                                    "; stop no other broker until it is back"));
  }
  return problems;
}

std::vector<std::string> SubscriptionProblems(const v1::SubscriptionBacklog& backlog) {
  const std::string subject = "subscription " + ShortName(backlog.subscription());
  std::vector<std::string> problems;
  if (!backlog.missing_dead_letter_topic().empty()) {
    problems.push_back(absl::StrCat(subject, ": its dead-letter topic ",
                                    ShortName(backlog.missing_dead_letter_topic()),
                                    " does not exist, so failed messages stay; create that topic"));
  }
  if (backlog.topic() == kDeletedTopic) {
    problems.push_back(subject +
                       ": its topic was deleted, so it gets nothing new; drain it, then delete it");
  }
  return problems;
}

}  // namespace tidings::cli
