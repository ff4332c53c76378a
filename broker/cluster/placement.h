#pragma once

#include <algorithm>

#include "broker/storage/ids.h"
#include "broker/storage/storage.pb.h"

namespace tidings {

inline constexpr int kReplicas = 3;

// Gives each of the roster's groups its voters and its leader. Different zones come first, then an
// even load, and then leaving things where they are.
void Place(stored::Roster& roster, uint32_t shards);

// What the group's members should be. Every member that does not vote in the catalog follows it.
stored::Members WantedMembers(const stored::Roster& roster, GroupId group);

// Null if the node has no member.
const stored::Roster::Member* FindMember(const stored::Roster& roster, NodeId node);

// Whether Admin.Resize leaves the node in the cluster.
inline bool IsWithinSize(const stored::Roster& roster, NodeId node) {
  return roster.size() == 0 || Raw(node) < roster.size();
}

template <typename Ids>
bool Has(const Ids& ids, MemberId member) {
  return std::find(ids.begin(), ids.end(), member) != ids.end();
}

inline bool Includes(const stored::Members& members, MemberId member) {
  return Has(members.voters(), member) || Has(members.learners(), member);
}

}  // namespace tidings
