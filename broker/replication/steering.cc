#include "broker/replication/steering.h"

#include <tuple>

#include "absl/strings/str_join.h"
#include "broker/cluster/placement.h"
#include "broker/replication/member_changes.h"
#include "common/log.h"

namespace tidings {
namespace {

constexpr absl::Duration kStalledDisk = absl::Seconds(3);
// Each try stops the group for a while.
constexpr absl::Duration kAfterFailedHandover = absl::Seconds(10);

bool IsStaying(const ClusterView& view, MemberId member) {
  const auto broker = view.FindMember(member);
  return broker && broker->status.phase() == wire::Status::RUNNING;
}

std::string NodesOf(const google::protobuf::RepeatedField<MemberId>& members) {
  return absl::StrJoin(members, ",", [](std::string* out, MemberId member) {
    absl::StrAppend(out, Raw(NodeOf(member)));
  });
}

// The voter that should lead instead, or 0.
MemberId ChooseSuccessor(const RaftGroup& group, const ClusterView& view, const wire::Lead& lead,
                         const stored::Roster::Plan& plan) {
  const bool must_leave = !IsStaying(view, view.self()) || group.OldestWriteAge() > kStalledDisk ||
                          !Has(plan.voters(), view.self());
  if (IsStaying(view, view.self()) && group.SinceFailedHandover() < kAfterFailedHandover) return 0;
  MemberId best = 0;
  std::tuple<bool, bool, int> best_merit;
  for (const wire::Lead::Replica& replica : lead.replicas()) {
    const MemberId member = replica.member();
    const auto broker = view.FindMember(member);
    if (member == view.self() || !replica.voter() || !replica.in_sync() || !broker ||
        !IsStaying(view, member)) {
      continue;
    }
    const bool is_planned = Has(plan.voters(), member);
    const bool is_preferred = member == plan.leader() && broker->status.ready();
    if (!is_preferred && !(must_leave && (is_planned || !IsStaying(view, view.self())))) continue;
    const std::tuple merit(is_preferred, is_planned, -broker->status.leads_size());
    if (best == 0 || merit > best_merit) std::tie(best, best_merit) = std::pair(member, merit);
  }
  return best;
}

}  // namespace

void Steer(RaftGroup& group, const ClusterView& view) {
  const auto roster = view.roster();
  if (!group.leads() || roster->plans().empty()) return;
  const wire::Lead lead = group.Describe();
  if (lead.changing()) return;

  const stored::Roster::Plan& plan = roster->plans(static_cast<int>(Raw(group.id())));
  if (const MemberId successor = ChooseSuccessor(group, view, lead, plan)) {
    return group.HandOver(successor);
  }

  // It has stored the last change too, so the group never has two that a majority does not know of.
  const auto is_fit = [&](MemberId member) {
    return member == view.self() ||
           (FindReplica(lead, member)->in_sync() && IsStaying(view, member) &&
            group.MatchOf(member) >= group.tail().members_index());
  };
  const std::optional<stored::Members> next =
      NextMembers(group.tail().members(), WantedMembers(*roster, group.id()), view.self(), is_fit);
  if (!next) return;
  LogInfo("changing a group's members", {{"group", Raw(group.id())},
                                         {"voters", NodesOf(next->voters())},
                                         {"learners", NodesOf(next->learners())}});
  group.ChangeMembers(*next);
}

}  // namespace tidings
