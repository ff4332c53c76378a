#include "broker/metrics/cluster_report.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "broker/cluster/placement.h"

namespace tidings {
namespace {

void DescribeBroker(const ClusterView& view, const stored::Roster::Member& member,
                    v1::Cluster::Broker& broker) {
  broker.set_node_id(Raw(NodeOf(member.id())));
  broker.set_member_id(IdText(member.id()));
  broker.set_zone(member.zone());
  broker.set_address(member.address());
  if (const auto heard = view.FindMember(member.id())) {
    broker.set_reachable(true);
    broker.set_ready(heard->status.ready());
    broker.set_stopping(heard->status.phase() != wire::Status::RUNNING);
    broker.set_disk_full(heard->status.room_bytes() <= 0);
  }
  for (uint32_t group = 0; group <= view.shards(); ++group) {
    const std::optional<ClusterView::Leader> leader = view.LeadOf(GroupId{group});
    const wire::Lead::Replica* replica = leader ? FindReplica(leader->lead, member.id()) : nullptr;
    if (replica != nullptr && replica->voter()) broker.set_replicas(broker.replicas() + 1);
    if (leader && leader->member == member.id()) broker.set_leaders(broker.leaders() + 1);
  }
}

// Returns whether the group is settled.
bool DescribeGroup(const ClusterView& view, const stored::Roster& roster, GroupId id,
                   v1::Cluster::Group& group) {
  group.set_id(Raw(id));
  group.set_under_replicated(true);
  const std::optional<ClusterView::Leader> leader = view.LeadOf(id);
  const stored::Members wanted = WantedMembers(roster, id);
  if (!leader || wanted.voters().empty()) return false;
  group.set_leader(Raw(NodeOf(leader->member)));
  group.set_term(leader->lead.term());

  bool settled = !leader->lead.changing() && leader->lead.roster_version() == roster.version() &&
                 leader->member == roster.plans(static_cast<int>(Raw(id))).leader() &&
                 leader->lead.replicas_size() == wanted.voters_size() + wanted.learners_size();
  int voters_in_sync = 0;
  for (const wire::Lead::Replica& theirs : leader->lead.replicas()) {
    v1::Cluster::Replica& replica = *group.add_replicas();
    replica.set_node_id(Raw(NodeOf(theirs.member())));
    replica.set_voter(theirs.voter());
    replica.set_in_sync(theirs.in_sync());
    replica.set_lag_entries(theirs.lag_entries());
    if (theirs.voter() && theirs.in_sync()) ++voters_in_sync;
    settled &= theirs.in_sync() &&
               Has(theirs.voter() ? wanted.voters() : wanted.learners(), theirs.member());
  }
  std::ranges::sort(*group.mutable_replicas(), {}, &v1::Cluster::Replica::node_id);
  const int should_have =
      std::max<int>(wanted.voters_size(), std::min<int>(roster.size(), kReplicas));
  group.set_under_replicated(voters_in_sync < should_have);
  return settled && !group.under_replicated();
}

}  // namespace

std::string IdText(uint64_t id) { return absl::StrCat(absl::Hex(id, absl::kZeroPad16)); }

uint32_t NeededBrokers(const ClusterView& view) {
  const auto roster = view.roster();
  uint32_t needed = roster->size();
  const auto need = [&](MemberId member) { needed = std::max(needed, Raw(NodeOf(member)) + 1); };
  bool is_certain = roster->size() > 0;
  for (uint32_t group = 0; group <= view.shards(); ++group) {
    const stored::Members wanted = WantedMembers(*roster, GroupId{group});
    std::ranges::for_each(wanted.voters(), need);
    const std::optional<ClusterView::Leader> leader = view.LeadOf(GroupId{group});
    is_certain &= leader && leader->lead.roster_version() >= roster->resized_version();
    if (!leader) continue;
    for (const wire::Lead::Replica& replica : leader->lead.replicas()) {
      if (replica.voter()) need(replica.member());
    }
    // A voter that is being removed counts until that is committed.
    needed = std::max(needed, leader->lead.applied_voters_end());
  }
  if (is_certain) return needed;
  for (const stored::Roster::Member& member : roster->members()) need(member.id());
  return needed;
}

v1::Cluster DescribeCluster(const ClusterView& view, uint64_t cluster_id) {
  v1::Cluster cluster;
  cluster.set_answering_node_id(Raw(NodeOf(view.self())));
  if (cluster_id == 0) return cluster;
  const auto roster = view.roster();
  cluster.set_id(IdText(cluster_id));
  cluster.set_size(roster->size());
  cluster.set_needed_brokers(NeededBrokers(view));
  bool settled = roster->members_size() >= static_cast<int>(roster->size());
  for (const stored::Roster::Member& member : roster->members()) {
    v1::Cluster::Broker& broker = *cluster.add_brokers();
    DescribeBroker(view, member, broker);
    settled &= broker.ready();
  }
  for (uint32_t group = 0; group <= view.shards(); ++group) {
    settled &= DescribeGroup(view, *roster, GroupId{group}, *cluster.add_groups());
  }
  cluster.set_settled(settled);
  return cluster;
}

}  // namespace tidings
