#include "broker/node/roster_keeper.h"

#include <algorithm>

#include "broker/cluster/placement.h"
#include "broker/metrics/cluster_report.h"
#include "common/log.h"

namespace tidings {
namespace {

using stored::Roster;

// Longer than a restart or a move to another node, which do not call for copying its replicas.
constexpr absl::Duration kAbsence = absl::Minutes(10);
constexpr absl::Duration kForgetAfter = absl::Seconds(2);

NodeId NodeOfMember(const Roster::Member& member) { return NodeOf(member.id()); }

}  // namespace

void RosterKeeper::Tick() {
  if (!catalog_.group().leads()) return seen_at_.clear();
  if (changing_) return;
  const auto current = view_.roster();
  Roster roster = *current;
  Admit(roster);
  NoteAbsences(roster);
  if (roster.SerializeAsString() == current->SerializeAsString()) return;
  Place(roster, view_.shards());
  changing_ = true;
  catalog_.ChangeRoster(std::move(roster), [this](const absl::Status&) { changing_ = false; });
}

void RosterKeeper::Resize(uint32_t size, Done done) {
  Roster roster = *view_.roster();
  if (roster.size() == size) return done(absl::OkStatus());
  LogInfo("resizing", {{"brokers", size}});
  roster.set_size(size);
  roster.set_resized_version(roster.version() + 1);
  Place(roster, view_.shards());
  catalog_.ChangeRoster(std::move(roster), std::move(done));
}

void RosterKeeper::Admit(Roster& roster) const {
  auto& members = *roster.mutable_members();
  for (const auto& broker : view_.Reachable()) {
    const NodeId node = NodeOf(broker->member);
    const auto listed = std::ranges::find(members, node, NodeOfMember);
    if (listed == members.end() && !IsWithinSize(roster, node)) continue;
    // A new volume on a node takes the old one's place.
    Roster::Member& member = listed == members.end() ? *members.Add() : *listed;
    if (member.id() != broker->member) {
      LogInfo("admitting a broker",
              {{"node_id", Raw(node)}, {"member_id", IdText(broker->member)}});
      for (Roster::Plan& plan : *roster.mutable_plans()) {
        std::ranges::replace(*plan.mutable_voters(), member.id(), broker->member);
        if (plan.leader() == member.id()) plan.set_leader(broker->member);
      }
    }
    member.set_id(broker->member);
    member.set_zone(broker->status.zone());
    member.set_address(links_.AddressOf(node));
  }
  std::ranges::sort(members, {}, NodeOfMember);
}

void RosterKeeper::NoteAbsences(Roster& roster) {
  const absl::Duration now = catalog_.group().executor().Uptime();
  auto& members = *roster.mutable_members();
  for (auto member = members.begin(); member != members.end();) {
    absl::Duration& seen_at = seen_at_.try_emplace(member->id(), now).first->second;
    if (view_.FindMember(member->id())) seen_at = now;
    if (now - seen_at > kAbsence || view_.FindMember(member->id())) {
      member->set_absent(now - seen_at > kAbsence);
    }
    const bool has_left = now - seen_at > kForgetAfter &&
                          !IsWithinSize(roster, NodeOf(member->id())) &&
                          Raw(NodeOf(member->id())) >= NeededBrokers(view_);
    member = has_left ? members.erase(member) : member + 1;
  }
}

}  // namespace tidings
