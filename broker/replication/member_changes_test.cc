#include "broker/replication/member_changes.h"

#include <rapidcheck.h>

#include <set>

#include "broker/cluster/placement.h"
#include "gmock/gmock.h"

namespace tidings {
namespace {

using Ids = std::set<MemberId>;

stored::Members AnyMembers() {
  stored::Members members;
  members.add_voters(1);
  for (MemberId id = 2; id <= 6; ++id) {
    const int role = *rc::gen::inRange(0, 3);
    if (role == 1) members.add_voters(id);
    if (role == 2) members.add_learners(id);
  }
  return members;
}

Ids Voters(const stored::Members& members) {
  return {members.voters().begin(), members.voters().end()};
}

TEST(NextMembers, ReachesTheWantedOneVoterAtATimeAndNeverDemotes) {
  EXPECT_TRUE(rc::check([] {
    stored::Members current = AnyMembers();
    const stored::Members wanted = AnyMembers();
    const int fewest = std::min(current.voters_size(), wanted.voters_size());
    while (const auto next = NextMembers(current, wanted, 1, [](MemberId) { return true; })) {
      RC_ASSERT(std::abs(next->voters_size() - current.voters_size()) <= 1);
      RC_ASSERT(next->voters_size() >= fewest);
      for (const MemberId voter : next->voters()) RC_ASSERT(Includes(current, voter));
      for (const MemberId learner : next->learners()) RC_ASSERT(!Has(current.voters(), learner));
      current = *next;
    }
    RC_ASSERT(Voters(current) == Voters(wanted));
    RC_ASSERT(current.learners_size() == wanted.learners_size());
  }));
}

TEST(NextMembers, NeverLeavesAGroupWithoutAFitMajority) {
  EXPECT_TRUE(rc::check([] {
    stored::Members current = AnyMembers();
    const stored::Members wanted = AnyMembers();
    const Ids fit = Voters(AnyMembers());
    const auto is_fit = [&](MemberId member) { return fit.contains(member); };
    while (const auto next = NextMembers(current, wanted, 1, is_fit)) {
      RC_ASSERT(std::ranges::count_if(next->voters(), is_fit) > next->voters_size() / 2);
      current = *next;
    }
  }));
}

}  // namespace
}  // namespace tidings
