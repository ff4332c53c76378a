#include "broker/node/departure.h"

#include <algorithm>
#include <functional>

#include "broker/cluster/placement.h"
#include "common/log.h"

namespace tidings {
namespace {

using wire::Status;

constexpr absl::Duration kPoll = absl::Milliseconds(10);
// Time for two brokers that are told to stop together to hear of each other.
constexpr absl::Duration kNotice = absl::Milliseconds(200);
constexpr absl::Duration kLongestHandover = absl::Seconds(3);

bool OthersStay(const ClusterView& view) {
  return std::ranges::any_of(view.Reachable(), [&](const auto& broker) {
    return broker->member != view.self() && broker->status.phase() == Status::RUNNING;
  });
}

bool WillOutlastUs(const ClusterView& view, MemberId member) {
  const auto broker = view.FindMember(member);
  if (!broker || broker->status.phase() == Status::GOING) return false;
  return broker->status.phase() == Status::RUNNING || NodeOf(member) < NodeOf(view.self());
}

bool NeedsUs(const ClusterView& view, GroupId group) {
  const std::optional<ClusterView::Leader> leader = view.LeadOf(group);
  // An election may be under way, and need this vote.
  if (!leader) return Has(WantedMembers(*view.roster(), group).voters(), view.self());
  const wire::Lead::Replica* own = FindReplica(leader->lead, view.self());
  if (own == nullptr || !own->voter()) return false;
  int voters = 0;
  int remaining = 0;
  for (const wire::Lead::Replica& replica : leader->lead.replicas()) {
    if (!replica.voter()) continue;
    ++voters;
    if (&replica != own && replica.in_sync() && WillOutlastUs(view, replica.member())) ++remaining;
  }
  // With fewer, no amount of waiting would help.
  return voters >= kReplicas && remaining <= voters / 2;
}

// Every group that another broker could lead has a leader, and it is not this broker.
bool HasHandedOver(const ClusterView& view) {
  for (uint32_t group = 0; group <= view.shards(); ++group) {
    const std::optional<NodeId> leader = view.LeaderOf(GroupId{group});
    if (!leader || leader == NodeOf(view.self())) return !OthersStay(view);
  }
  return true;
}

void Await(Executor& loop, absl::Duration deadline, std::function<bool()> condition, Task then) {
  if (condition() || loop.Uptime() >= deadline) return then();
  loop.PostAfter(kPoll, [=, &loop, then = std::move(then)]() mutable {
    Await(loop, deadline, condition, std::move(then));
  });
}

}  // namespace

bool IsNeededForQuorum(const ClusterView& view) {
  for (uint32_t group = 0; group <= view.shards(); ++group) {
    if (NeedsUs(view, GroupId{group})) return OthersStay(view);
  }
  return false;
}

void Depart(Executor& loop, const ClusterView& view, Membership& membership,
            absl::Duration quorum_wait, Task done) {
  if (!OthersStay(view)) {
    membership.SetPhase(Status::GOING);
    return done();
  }
  membership.SetPhase(Status::STOPPING);
  Task go = [&, done = std::move(done)]() mutable {
    if (IsNeededForQuorum(view)) LogWarning("stopping although a quorum needs this broker");
    membership.SetPhase(Status::GOING);
    Await(
        loop, loop.Uptime() + kLongestHandover, [&] { return HasHandedOver(view); },
        std::move(done));
  };
  loop.PostAfter(kNotice, [&, quorum_wait, go = std::move(go)]() mutable {
    if (IsNeededForQuorum(view)) LogInfo("serving on while a quorum needs this broker");
    Await(
        loop, loop.Uptime() + quorum_wait, [&] { return !IsNeededForQuorum(view); }, std::move(go));
  });
}

}  // namespace tidings
