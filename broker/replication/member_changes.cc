#include "broker/replication/member_changes.h"

#include <algorithm>

#include "broker/cluster/placement.h"

namespace tidings {
namespace {

enum class Role { kNone, kLearner, kVoter };

stored::Members With(stored::Members members, MemberId member, Role role) {
  for (auto* ids : {members.mutable_voters(), members.mutable_learners()}) {
    ids->erase(std::remove(ids->begin(), ids->end(), member), ids->end());
  }
  if (role == Role::kVoter) members.add_voters(member);
  if (role == Role::kLearner) members.add_learners(member);
  return members;
}

}  // namespace

std::optional<stored::Members> NextMembers(const stored::Members& current,
                                           const stored::Members& wanted, MemberId leader,
                                           absl::FunctionRef<bool(MemberId)> is_fit) {
  const auto has_fit_majority = [&](const stored::Members& members) {
    return std::ranges::count_if(members.voters(), is_fit) > members.voters_size() / 2;
  };
  if (wanted.voters().empty() || !has_fit_majority(current)) return std::nullopt;

  for (const MemberId learner : current.learners()) {
    if (!Includes(wanted, learner)) return With(current, learner, Role::kNone);
  }
  for (const auto* ids : {&wanted.voters(), &wanted.learners()}) {
    for (const MemberId member : *ids) {
      if (!Includes(current, member)) return With(current, member, Role::kLearner);
    }
  }
  for (const MemberId member : wanted.voters()) {
    if (Has(current.learners(), member) && is_fit(member)) {
      return With(current, member, Role::kVoter);
    }
  }

  const auto votes = [&](MemberId member) { return Has(current.voters(), member); };
  if (!std::ranges::all_of(wanted.voters(), votes)) return std::nullopt;
  const bool all_fit = std::ranges::all_of(wanted.voters(), is_fit);
  for (const MemberId voter : current.voters()) {
    if (voter == leader || Has(wanted.voters(), voter) || (!all_fit && is_fit(voter))) continue;
    // Never straight to learner: with that entry in its log it would neither stand, nor vote for
    // those that lack it.
    stored::Members next = With(current, voter, Role::kNone);
    if (has_fit_majority(next)) return next;
  }
  return std::nullopt;
}

}  // namespace tidings
