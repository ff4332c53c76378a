#include "broker/metrics/cluster_metrics.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/metric_family.h"

namespace tidings {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

MetricFamily Single(std::string name, std::string help, MetricType type, double value) {
  MetricFamily family = NewFamily(std::move(name), std::move(help), type);
  AddSeries(family, {}, value);
  return family;
}

MetricFamily Members(const v1::Cluster& cluster) {
  MetricFamily family =
      NewFamily("tidings_cluster_member", "1 if this broker can reach the member.");
  for (const v1::Cluster::Broker& broker : cluster.brokers()) {
    AddSeries(family, {{"node_id", absl::StrCat(broker.node_id())}, {"zone", broker.zone()}},
              broker.reachable() ? 1 : 0);
  }
  return family;
}

MetricFamily Lags(const v1::Cluster& cluster) {
  MetricFamily family = NewFamily("tidings_replica_lag_entries",
                                  "Committed entries that a replica of a group led here lacks.");
  for (const v1::Cluster::Group& group : cluster.groups()) {
    if (!group.has_leader() || group.leader() != cluster.answering_node_id()) continue;
    // A node whose volume is being replaced has two.
    std::map<uint32_t, uint64_t> by_node;
    for (const v1::Cluster::Replica& replica : group.replicas()) {
      by_node[replica.node_id()] = std::max(by_node[replica.node_id()], replica.lag_entries());
    }
    for (const auto& [node, lag] : by_node) {
      AddSeries(family, {{"group", absl::StrCat(group.id())}, {"node_id", absl::StrCat(node)}},
                lag);
    }
  }
  return family;
}

}  // namespace

std::vector<MetricFamily> ClusterMetrics(const v1::Cluster& cluster, const RepairCounts& repairs) {
  using v1::Cluster;
  const auto found =
      std::ranges::find(cluster.brokers(), cluster.answering_node_id(), &Cluster::Broker::node_id);
  const Cluster::Broker own = found == cluster.brokers().end() ? Cluster::Broker() : *found;
  return {
      Members(cluster),
      Lags(cluster),
      Single("tidings_cluster_under_replicated_groups",
             "Groups with fewer voters in sync than they should have.", MetricType::Gauge,
             std::ranges::count(cluster.groups(), true, &Cluster::Group::under_replicated)),
      Single("tidings_cluster_leaderless_groups", "Groups whose leader this broker does not know.",
             MetricType::Gauge,
             std::ranges::count(cluster.groups(), false, &Cluster::Group::has_leader)),
      Single("tidings_broker_leaders", "Groups that this broker leads.", MetricType::Gauge,
             own.leaders()),
      Single("tidings_broker_replicas", "Groups in which this broker votes.", MetricType::Gauge,
             own.replicas()),
      Single("tidings_broker_disk_full", "1 while this broker's disk is too full for publishes.",
             MetricType::Gauge, own.disk_full() ? 1 : 0),
      Single("tidings_records_damaged_total", "Times that a stored record was found damaged.",
             MetricType::Counter, repairs.damaged),
      Single("tidings_records_repaired_total", "Damaged records replaced from another broker.",
             MetricType::Counter, repairs.repaired),
  };
}

}  // namespace tidings
