#include "broker/cluster/placement.h"

#include <rapidcheck.h>

#include <map>
#include <set>

#include "gmock/gmock.h"

namespace tidings {
namespace {

using stored::Roster;
using testing::ElementsAre;

MemberId IdOf(int node) { return 1000 * kMaxNodes + node; }

void AddMember(Roster& roster, int zone) {
  const int node = roster.members_size();
  Roster::Member& member = *roster.add_members();
  member.set_id(IdOf(node));
  member.set_zone(std::to_string(zone));
}

Roster InThreeZones(int brokers, uint32_t shards) {
  Roster roster;
  for (int node = 0; node < brokers; ++node) {
    AddMember(roster, node % 3);
    Place(roster, shards);
  }
  return roster;
}

std::vector<int> Leaderships(const Roster& roster) {
  std::vector<int> counts(roster.members_size());
  for (const Roster::Plan& plan : roster.plans()) ++counts[Raw(NodeOf(plan.leader()))];
  std::ranges::sort(counts);
  return counts;
}

TEST(Placement, UsesAsManyZonesAsThereAreAndThenStaysPut) {
  EXPECT_TRUE(rc::check([] {
    const uint32_t shards = *rc::gen::inRange(1, 20);
    Roster roster;
    for (int brokers = *rc::gen::inRange(1, 10); brokers > 0; --brokers) {
      AddMember(roster, *rc::gen::inRange(0, 4));
      Place(roster, shards);
    }
    roster.set_size(*rc::gen::inRange(1, roster.members_size() + 1));
    Place(roster, shards);

    std::set<std::string> zones;
    for (uint32_t node = 0; node < roster.size(); ++node) zones.insert(roster.members(node).zone());
    for (const Roster::Plan& plan : roster.plans()) {
      std::set<std::string> used;
      for (const MemberId voter : plan.voters()) {
        RC_ASSERT(Raw(NodeOf(voter)) < roster.size());
        used.insert(FindMember(roster, NodeOf(voter))->zone());
      }
      RC_ASSERT(std::set(plan.voters().begin(), plan.voters().end()).size() ==
                std::min(roster.size(), 3U));
      RC_ASSERT(used.size() == std::min<size_t>(zones.size(), 3));
      RC_ASSERT(Has(plan.voters(), plan.leader()));
    }
    const std::string before = roster.SerializeAsString();
    Place(roster, shards);
    RC_ASSERT(roster.SerializeAsString() == before);
  }));
}

TEST(Placement, SpreadsLeadersEvenly) {
  EXPECT_THAT(Leaderships(InThreeZones(3, 4)), ElementsAre(1, 2, 2));
  EXPECT_THAT(Leaderships(InThreeZones(5, 4)), ElementsAre(1, 1, 1, 1, 1));
  EXPECT_THAT(Leaderships(InThreeZones(3, 11)), ElementsAre(4, 4, 4));
}

TEST(Placement, GivesABrokerHalfOfItsZonesReplicas) {
  std::map<NodeId, int> loads;
  const Roster roster = InThreeZones(5, 8);
  for (int shard = 1; shard <= 8; ++shard) {
    for (const MemberId voter : roster.plans(shard).voters()) ++loads[NodeOf(voter)];
  }
  using testing::Pair;
  EXPECT_THAT(loads, ElementsAre(Pair(NodeId{0}, 4), Pair(NodeId{1}, 4), Pair(NodeId{2}, 8),
                                 Pair(NodeId{3}, 4), Pair(NodeId{4}, 4)));
}

TEST(Placement, KeepsAnAbsentBrokerThatNoOtherCanReplace) {
  Roster roster = InThreeZones(3, 1);
  roster.mutable_members(2)->set_absent(true);
  Place(roster, 1);
  EXPECT_THAT(roster.plans(1).voters(), ElementsAre(IdOf(0), IdOf(1), IdOf(2)));
}

}  // namespace
}  // namespace tidings
