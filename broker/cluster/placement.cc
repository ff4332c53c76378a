#include "broker/cluster/placement.h"

#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace tidings {
namespace {

using stored::Roster;
using Loads = std::map<MemberId, int>;

// The zone of each member that may hold replicas.
std::map<MemberId, std::string> Eligible(const Roster& roster) {
  std::map<MemberId, std::string> all;
  std::map<MemberId, std::string> present;
  for (const Roster::Member& member : roster.members()) {
    if (!IsWithinSize(roster, NodeOf(member.id()))) continue;
    all[member.id()] = member.zone();
    if (!member.absent()) present[member.id()] = member.zone();
  }
  return present.size() >= kReplicas ? present : all;
}

class VoterPlacer {
 public:
  explicit VoterPlacer(const std::map<MemberId, std::string>& zones) : zones_(zones) {}

  void Keep(Roster::Plan& plan) {
    auto& voters = *plan.mutable_voters();
    voters.erase(std::remove_if(voters.begin(), voters.end(),
                                [&](MemberId voter) { return !zones_.contains(voter); }),
                 voters.end());
    for (const MemberId voter : voters) ++loads_[voter];
  }

  void Fill(Roster::Plan& plan) {
    while (plan.voters_size() < std::min<int>(kReplicas, std::ssize(zones_))) {
      const MemberId best = BestFor(plan);
      plan.add_voters(best);
      ++loads_[best];
    }
  }

  // Moves each voter for which there is a better broker. False if there is none.
  bool Improve(Roster::Plan& plan) {
    bool moved = false;
    for (int i = 0; i < plan.voters_size(); ++i) {
      const MemberId voter = plan.voters(0);
      plan.mutable_voters()->erase(plan.voters().begin());
      --loads_[voter];
      const MemberId best = BestFor(plan);
      const MemberId chosen = Cost(plan, best) < Cost(plan, voter) ? best : voter;
      plan.add_voters(chosen);
      ++loads_[chosen];
      moved |= chosen != voter;
    }
    return moved;
  }

 private:
  std::pair<int64_t, int> Cost(const Roster::Plan& plan, MemberId member) {
    const auto same_zone = [&](MemberId voter) { return zones_.at(voter) == zones_.at(member); };
    return {std::ranges::count_if(plan.voters(), same_zone), loads_[member]};
  }

  MemberId BestFor(const Roster::Plan& plan) {
    MemberId best = 0;
    for (const auto& [member, zone] : zones_) {
      if (Has(plan.voters(), member)) continue;
      if (best == 0 || std::pair(Cost(plan, member), NodeOf(member)) <
                           std::pair(Cost(plan, best), NodeOf(best))) {
        best = member;
      }
    }
    return best;
  }

  const std::map<MemberId, std::string>& zones_;
  Loads loads_;
};

// Passes one of `from`'s leaderships on, along a chain of brokers if need be, to one that leads
// fewer than `below`.
bool Shed(Roster& roster, MemberId from, int below, Loads& loads, std::set<MemberId>& tried) {
  tried.insert(from);
  for (const bool by_chain : {false, true}) {
    for (Roster::Plan& plan : *roster.mutable_plans()) {
      if (plan.leader() != from) continue;
      for (const MemberId voter : plan.voters()) {
        if (tried.contains(voter)) continue;
        if (by_chain ? !Shed(roster, voter, below, loads, tried) : loads[voter] >= below) continue;
        plan.set_leader(voter);
        --loads[from];
        ++loads[voter];
        return true;
      }
    }
  }
  return false;
}

void PlaceLeaders(Roster& roster) {
  Loads loads;
  for (Roster::Plan& plan : *roster.mutable_plans()) {
    if (!Has(plan.voters(), plan.leader())) plan.set_leader(plan.voters(0));
    ++loads[plan.leader()];
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (const Roster::Member& member : roster.members()) {
      std::set<MemberId> tried;
      moved |= Shed(roster, member.id(), loads[member.id()] - 1, loads, tried);
    }
  }
}

}  // namespace

void Place(Roster& roster, uint32_t shards) {
  const std::map<MemberId, std::string> zones = Eligible(roster);
  if (zones.empty()) return;  // The brokers that should take over have yet to appear.
  auto& plans = *roster.mutable_plans();
  while (plans.size() <= static_cast<int>(shards)) plans.Add();

  // The catalog is small, so it does not count towards the shards' load.
  for (const auto& [first, end] : {std::pair(0, 1), std::pair(1, plans.size())}) {
    VoterPlacer placer(zones);
    for (int i = first; i < end; ++i) placer.Keep(plans[i]);
    for (int i = first; i < end; ++i) placer.Fill(plans[i]);
    for (bool moved = true; moved;) {
      moved = false;
      for (int i = first; i < end; ++i) moved |= placer.Improve(plans[i]);
    }
  }
  for (Roster::Plan& plan : plans) std::ranges::sort(*plan.mutable_voters(), {}, NodeOf);
  PlaceLeaders(roster);
}

stored::Members WantedMembers(const Roster& roster, GroupId group) {
  stored::Members wanted;
  if (static_cast<int>(Raw(group)) >= roster.plans_size()) return wanted;
  *wanted.mutable_voters() = roster.plans(static_cast<int>(Raw(group))).voters();
  if (group != GroupId::kCatalog) return wanted;
  for (const Roster::Member& member : roster.members()) {
    if (!Has(wanted.voters(), member.id())) wanted.add_learners(member.id());
  }
  return wanted;
}

const Roster::Member* FindMember(const Roster& roster, NodeId node) {
  const auto it = std::ranges::find(roster.members(), node,
                                    [](const auto& member) { return NodeOf(member.id()); });
  return it == roster.members().end() ? nullptr : &*it;
}

}  // namespace tidings
