#include "broker/node/membership.h"

#include <utility>

#include "broker/cluster/placement.h"
#include "broker/metrics/cluster_report.h"
#include "common/log.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// Longer than an election, so that one does not take the brokers out of their Service.
constexpr absl::Duration kOutOfTouch = absl::Seconds(3);

}  // namespace

Membership::Membership(Parts parts)
    : parts_(std::move(parts)),
      random_(parts_.seed),
      identity_(parts_.volume.identity()),
      has_past_(parts_.volume.has_set_aside()) {
  parts_.links.Handle(wire::STATUS, [this](const Links::Sender& sender, const Parcel& parcel,
                                           auto) { OnStatus(sender, parcel.As<wire::Status>()); });
  parts_.links.Listen([this](NodeId node, LinkEvent event) {
    if (event == LinkEvent::kUp) AnnounceSoon();
    if (event == LinkEvent::kUp || event == LinkEvent::kGap) return;
    parts_.view.Remove(node);
    parts_.room.Forget(node);
  });
  parts_.view.Listen([this](GroupId) { AnnounceSoon(); });
}

absl::Status Membership::Load(std::optional<uint64_t> survivor_of) {
  const bool is_alone = parts_.peers.size() <= 1 && parts_.links.self() == NodeId{0};
  if (identity_.cluster_id() == 0 && is_alone && !has_past_) {
    identity_ = Founded({AsMember()});
    RETURN_IF_ERROR(parts_.volume.SaveIdentity(identity_));
  } else if (identity_.cluster_id() == survivor_of) {
    LogWarning("going on as the sole survivor; what this volume lacks is lost",
               {{"former_cluster_id", IdText(identity_.cluster_id())}});
    identity_.set_cluster_id(NewClusterId());
    identity_.set_taking_over(true);
    RETURN_IF_ERROR(parts_.volume.SaveIdentity(identity_));
  }
  if (identity_.cluster_id() != 0) Adopt(identity_);
  return MeasureDisk();
}

void Membership::FinishTakingOver() {
  stored::Identity identity = identity_;
  identity.set_taking_over(false);
  identity.clear_founders();
  Save(std::move(identity), [] {});
}

stored::Roster::Member Membership::AsMember() const {
  stored::Roster::Member member;
  member.set_id(parts_.view.self());
  member.set_zone(parts_.zone);
  member.set_address(parts_.links.AddressOf(parts_.links.self()));
  return member;
}

void Membership::Tick() {
  parts_.links.Tick();
  FollowRoster();
  Announce();
}

void Membership::SetPhase(wire::Status::Phase phase) {
  phase_ = phase;
  Announce();
}

void Membership::OnStatus(const Links::Sender& sender, wire::Status status) {
  const NodeId node = NodeOf(sender.member);
  if (status.shards() != parts_.view.shards()) {
    if (last_misfit_.exchange(sender.member) == sender.member) return;
    return LogError("ignoring a broker with another number of shards; give all the same --shards",
                    {{"node_id", Raw(node)}, {"its_shards", status.shards()}});
  }
  parts_.clock.OnReading(node, absl::FromUnixMicros(status.clock_micros()));
  parts_.room.Allow(node, parts_.room.Mark(), ShareOf(status.room_bytes()));
  parts_.view.Put({sender.member, sender.cluster, std::move(status)});
  if (cluster_id_ == 0) parts_.loop.Post([this] { SeekCluster(); });
}

absl::Status Membership::MeasureDisk() {
  const int64_t mark = parts_.room.Mark();
  ASSIGN_OR_RETURN(const int64_t room, parts_.volume.Room());
  room_bytes_ = room;
  parts_.room.Allow(parts_.links.self(), mark, ShareOf(room));
  return absl::OkStatus();
}

// Every leader writes to the same disks, by a figure that is a moment old.
int64_t Membership::ShareOf(int64_t room_bytes) const {
  if (room_bytes <= 0) return 0;
  const int members = parts_.view.roster()->members_size();
  return members <= 1 ? room_bytes : room_bytes / (2 * members);
}

void Membership::AnnounceSoon() {
  if (announcing_.exchange(true)) return;
  parts_.loop.Post([this] {
    announcing_ = false;
    Announce();
  });
}

void Membership::Announce() {
  UpdateReadiness();
  wire::Status status;
  status.set_zone(parts_.zone);
  status.set_shards(parts_.view.shards());
  status.set_clock_micros(absl::ToUnixMicros(parts_.loop.Now()));
  status.set_room_bytes(room_bytes_);
  status.set_ready(ready_);
  status.set_phase(phase_);
  status.set_has_past(has_past_);
  parts_.view.Put({parts_.view.self(), cluster_id_, status});
  // Brokers that join could not follow it to its old state if it crashed now.
  if (identity_.taking_over()) return;

  for (wire::Lead& lead : parts_.view.OwnLeads()) *status.add_leads() = std::move(lead);
  const Parcel parcel = Parcel::Of(status);
  const auto roster = parts_.view.roster();
  for (const NodeId node : parts_.links.Nodes()) {
    const auto peer = parts_.view.Find(node);
    if (!peer || peer->cluster != 0) {
      parts_.links.Send(node, wire::STATUS, {}, parcel);
      continue;
    }
    const auto lists_peer = [&](const stored::Roster& list) {
      const stored::Roster::Member* member = FindMember(list, node);
      return member != nullptr && member->id() == peer->member;
    };
    wire::Status invitation = status;
    invitation.set_admitted(lists_peer(*roster) ? peer->member : 0);
    if (lists_peer(identity_.founders())) *invitation.mutable_founders() = identity_.founders();
    parts_.links.Send(node, wire::STATUS, {}, Parcel::Of(invitation));
  }
}

void Membership::FollowRoster() {
  const auto roster = parts_.view.roster();
  std::map<NodeId, std::string> addresses;
  std::vector<NodeId> others;
  bool is_listed = false;
  for (const stored::Roster::Member& member : roster->members()) {
    is_listed |= member.id() == parts_.view.self();
    addresses[NodeOf(member.id())] = member.address();
    if (NodeOf(member.id()) != parts_.links.self()) others.push_back(NodeOf(member.id()));
  }
  parts_.links.SetAddresses(parts_.peers, addresses);
  parts_.clock.SetOthers(others, is_listed);
}

void Membership::SeekCluster() {
  if (cluster_id_ != 0 || saving_) return;
  const MemberId self = parts_.view.self();
  std::vector<stored::Roster::Member> founders;
  bool all_are_new = true;
  for (const auto& broker : parts_.view.Reachable()) {
    if (broker->status.admitted() == self) {
      stored::Identity identity = identity_;
      identity.set_cluster_id(broker->cluster);
      *identity.mutable_founders() = broker->status.founders();
      return Save(std::move(identity), [this] { parts_.found(identity_.founders()); });
    }
    all_are_new &= broker->cluster == 0 && !broker->status.has_past();
    if (Raw(NodeOf(broker->member)) >= parts_.peers.size()) continue;
    stored::Roster::Member& founder = founders.emplace_back();
    founder.set_id(broker->member);
    founder.set_zone(broker->status.zone());
    founder.set_address(parts_.links.AddressOf(NodeOf(broker->member)));
  }
  if (NodeOf(self) != NodeId{0} || !all_are_new || founders.size() != parts_.peers.size()) return;
  Save(Founded(std::move(founders)), [this] { parts_.found(identity_.founders()); });
}

stored::Identity Membership::Founded(std::vector<stored::Roster::Member> members) {
  stored::Identity identity = identity_;
  identity.set_cluster_id(NewClusterId());
  stored::Roster& roster = *identity.mutable_founders();
  roster.set_version(1);
  for (stored::Roster::Member& member : members) *roster.add_members() = std::move(member);
  Place(roster, identity.shards());
  return identity;
}

uint64_t Membership::NewClusterId() { return random_() | 1; }

void Membership::Save(stored::Identity identity, Task then) {
  saving_ = true;
  parts_.disk.Post([this, identity = std::move(identity), then = std::move(then)]() mutable {
    if (const absl::Status status = parts_.volume.SaveIdentity(identity); !status.ok()) {
      return parts_.on_failure(status);
    }
    parts_.loop.Post([this, identity = std::move(identity), then = std::move(then)]() mutable {
      saving_ = false;
      identity_ = identity;
      then();
      if (cluster_id_ == 0) Adopt(identity);
      Announce();
    });
  });
}

void Membership::Adopt(const stored::Identity& identity) {
  cluster_id_ = identity.cluster_id();
  parts_.links.SetCluster(identity.cluster_id());
  LogInfo("joined the cluster", {{"cluster_id", IdText(identity.cluster_id())},
                                 {"member_id", IdText(identity.member_id())}});
}

bool Membership::HasCaughtUp() const {
  const MemberId self = parts_.view.self();
  const auto roster = parts_.view.roster();
  for (uint32_t group = 0; group <= parts_.view.shards(); ++group) {
    const std::optional<ClusterView::Leader> leader = parts_.view.LeadOf(GroupId{group});
    const bool should_vote = Has(WantedMembers(*roster, GroupId{group}).voters(), self);
    if (!leader && group != 0 && !should_vote) continue;
    if (!leader || leader->lead.roster_version() > roster->version()) return false;
    const wire::Lead::Replica* own = FindReplica(leader->lead, self);
    if (own == nullptr
            ? group == 0 || should_vote
            : !own->in_sync() || (should_vote && (!own->voter() || leader->lead.changing()))) {
      return false;
    }
  }
  return true;
}

// A stray volume that is a majority by itself must not take a share of the real cluster's clients.
bool Membership::IsOutnumbered() const {
  return parts_.links.CountReadyForeigners() > parts_.view.Reachable().size();
}

void Membership::UpdateReadiness() {
  if (cluster_id_ == 0) return;
  const absl::Duration now = parts_.loop.Uptime();
  for (uint32_t group = 0; group <= parts_.view.shards(); ++group) {
    if (parts_.view.LeaderOf(GroupId{group})) in_touch_at_ = now;
  }
  caught_up_ = caught_up_ || HasCaughtUp();
  ready_ = caught_up_ && phase_ == wire::Status::RUNNING && now - in_touch_at_ < kOutOfTouch &&
           !IsOutnumbered();
  if (!caught_up_ || !has_past_.exchange(false)) return;
  parts_.disk.Post([this] {
    const absl::Status status = parts_.volume.DeleteSetAside();
    LogInfo("deleted the damaged data, which has been replaced", {{"outcome", status.ToString()}});
  });
}

}  // namespace tidings
