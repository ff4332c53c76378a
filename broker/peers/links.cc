#include "broker/peers/links.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/log.h"

namespace tidings {
namespace {

constexpr absl::Duration kLongestSilence = absl::Seconds(1);
constexpr size_t kBootsRemembered = 8;

wire::Envelope EnvelopeFor(NodeId to, wire::Kind kind, GroupId group) {
  wire::Envelope envelope;
  envelope.set_to(Raw(to));
  envelope.set_kind(kind);
  envelope.set_group(Raw(group));
  return envelope;
}

}  // namespace

void Links::SetCluster(uint64_t cluster) {
  std::lock_guard lock(mutex_);
  self_.cluster = cluster;
}

void Links::SetAddresses(const std::vector<std::string>& listed,
                         const std::map<NodeId, std::string>& last_known) {
  if (network_ == nullptr) return;
  std::lock_guard lock(mutex_);
  for (auto& [node, link] : links_) {
    if (!link.heard_at) link.address.clear();
  }
  for (const auto& [node, address] : last_known) {
    if (node != node_ && !links_[node].heard_at) links_[node].address = address;
  }
  for (uint32_t node = 0; node < listed.size(); ++node) {
    if (NodeId{node} == node_) continue;
    links_[NodeId{node}].address = listed[node];
    links_[NodeId{node}].is_listed = true;
  }
}

std::vector<NodeId> Links::Nodes() const {
  std::vector<NodeId> nodes;
  std::lock_guard lock(mutex_);
  for (const auto& [node, link] : links_) {
    if (!link.address.empty()) nodes.push_back(node);
  }
  return nodes;
}

std::string Links::AddressOf(NodeId node) const {
  std::lock_guard lock(mutex_);
  if (node == node_) return self_.address;
  return links_.contains(node) ? links_.at(node).own_address : "";
}

size_t Links::CountReadyForeigners() const {
  std::lock_guard lock(mutex_);
  return std::ranges::count_if(links_, [&](const auto& item) {
    return clock_.Uptime() - item.second.foreign_ready_at < kLongestSilence;
  });
}

void Links::Send(NodeId to, wire::Kind kind, GroupId group, Parcel parcel) {
  std::lock_guard lock(mutex_);
  Put(links_[to], EnvelopeFor(to, kind, group), std::move(parcel));
}

void Links::Call(NodeId to, wire::Kind kind, GroupId group, Parcel parcel, Reply<Parcel> reply) {
  {
    std::lock_guard lock(mutex_);
    if (Link& link = links_[to]; link.up && link.cluster == self_.cluster) {
      wire::Envelope envelope = EnvelopeFor(to, kind, group);
      envelope.set_call(link.sent + 1);
      link.calls[envelope.call()] = std::move(reply);
      return Put(link, std::move(envelope), std::move(parcel));
    }
  }
  reply(Declined(absl::StrCat("broker ", Raw(to), " cannot be reached")));
}

void Links::Put(Link& link, wire::Envelope envelope, Parcel parcel) {
  envelope.set_cluster(self_.cluster);
  envelope.set_member(self_.member);
  if (envelope.kind() != wire::RAFT) {
    envelope.set_boot(self_.boot);
    envelope.set_heard_boot(link.heard_at ? link.boot : 0);
    envelope.set_sequence(++link.sent);
  }
  if (envelope.kind() == wire::STATUS) {
    envelope.set_address(self_.address);
    envelope.set_missed(link.missed);
  }
  if (link.address.empty()) return;
  envelope.set_body(std::move(parcel.body));
  network_->Send(link.address, {envelope.SerializeAsString(), std::move(parcel.payloads)});
}

void Links::Tick() {
  Later later;
  {
    std::lock_guard lock(mutex_);
    for (auto& [node, link] : links_) {
      if (!link.heard_at || clock_.Uptime() - *link.heard_at < kLongestSilence) continue;
      link.heard_at.reset();
      Reset(node, link, LinkEvent::kSilent, later);
    }
  }
  for (Task& task : later) task();
}

void Links::OnDisconnected(const std::string& address) {
  Later later;
  {
    std::lock_guard lock(mutex_);
    for (auto& [node, link] : links_) {
      if (link.address != address) continue;
      link.heard_at.reset();
      Reset(node, link, LinkEvent::kClosed, later);
    }
  }
  for (Task& task : later) task();
}

void Links::OnPacket(Packet packet) {
  wire::Envelope envelope;
  if (!envelope.ParseFromString(packet.header) || envelope.to() != Raw(node_) ||
      NodeOf(envelope.member()) == node_)
    return;
  Later later;
  Reply<Parcel> answered;
  bool admitted = false;
  {
    std::lock_guard lock(mutex_);
    Link& link = links_[NodeOf(envelope.member())];
    admitted = Admit(envelope, link, later);
    if (admitted && envelope.kind() == wire::REPLY) {
      if (auto call = link.calls.extract(envelope.call())) answered = std::move(call.mapped());
    }
  }
  for (Task& task : later) task();
  if (!admitted) return;

  Parcel parcel{std::move(*envelope.mutable_body()), std::move(packet.payloads)};
  if (answered) {
    const absl::Status status(static_cast<absl::StatusCode>(envelope.code()), envelope.error());
    return status.ok() ? answered(std::move(parcel)) : answered(status);
  }
  Reply<Parcel> reply = envelope.kind() != wire::REPLY ? ReplyTo(envelope) : nullptr;
  if (wire::Kind_IsValid(envelope.kind()) && handlers_[envelope.kind()]) {
    handlers_[envelope.kind()]({envelope.member(), envelope.cluster(), GroupId{envelope.group()}},
                               std::move(parcel), std::move(reply));
  } else if (reply) {
    reply(absl::UnavailableError("the brokers run different releases; finish the update"));
  }
}

bool Links::Admit(const wire::Envelope& envelope, Link& link, Later& later) {
  const NodeId node = NodeOf(envelope.member());
  const bool is_status = envelope.kind() == wire::STATUS;
  const bool same_cluster = envelope.cluster() == self_.cluster && self_.cluster != 0;
  if (envelope.kind() == wire::RAFT) {
    // Its status may be queued behind a long run of entries.
    if (same_cluster && link.heard_at && link.member == envelope.member())
      link.heard_at = clock_.Uptime();
    return same_cluster;
  }
  if (!same_cluster && envelope.cluster() != 0 && self_.cluster != 0) {
    if (wire::Status status;
        is_status && status.ParseFromString(envelope.body()) && status.ready()) {
      link.foreign_ready_at = clock_.Uptime();
    }
    if (std::exchange(link.foreign_cluster, envelope.cluster()) != envelope.cluster()) {
      LogError(
          "ignoring a broker of another cluster; empty its volume or this one, or mend --peers",
          {{"node_id", Raw(node)},
           {"its_cluster_id", absl::StrCat(absl::Hex(envelope.cluster(), absl::kZeroPad16))}});
    }
    return false;
  }

  if (envelope.boot() != link.boot && !(is_status && SwitchBoot(envelope, link, later))) {
    return false;
  }
  if (envelope.sequence() <= link.received) return false;
  const bool skips = std::exchange(link.received, envelope.sequence()) + 1 != envelope.sequence();
  // Otherwise it was meant for an earlier run of this broker, or for none.
  const bool hears_us = envelope.heard_boot() == self_.boot;
  const bool refused = !is_status && !(same_cluster && hears_us);
  if (skips || refused) link.missed = envelope.sequence() - (refused ? 0 : 1);
  if ((skips || refused) && link.up) Reset(node, link, LinkEvent::kGap, later);
  link.heard_at = clock_.Uptime();
  if (!is_status) return !refused;

  link.own_address = envelope.address();
  if (!link.is_listed) link.address = envelope.address();
  link.cluster = envelope.cluster();
  link.member = envelope.member();
  const bool it_has_missed = std::exchange(link.it_missed, envelope.missed()) != envelope.missed();
  if (hears_us != link.up) {
    Reset(node, link, hears_us ? LinkEvent::kUp : LinkEvent::kSilent, later);
  } else if (link.up && it_has_missed) {
    Reset(node, link, LinkEvent::kGap, later, link.it_missed);
  }
  return link.up;
}

bool Links::SwitchBoot(const wire::Envelope& envelope, Link& link, Later& later) {
  const auto known =
      std::ranges::find(link.other_boots, envelope.boot(), &std::pair<uint64_t, uint64_t>::first);
  if (known != link.other_boots.end()) {
    if (envelope.sequence() <= known->second) return false;
    link.other_boots.erase(known);
  }
  if (link.up) Reset(NodeOf(envelope.member()), link, LinkEvent::kClosed, later);
  link.other_boots.emplace_back(std::exchange(link.boot, envelope.boot()), link.received);
  if (link.other_boots.size() > kBootsRemembered) link.other_boots.pop_front();
  link.missed = link.received = envelope.sequence() - 1;
  return true;
}

void Links::Reset(NodeId node, Link& link, LinkEvent event, Later& later, uint64_t through) {
  link.up = event == LinkEvent::kUp || event == LinkEvent::kGap;
  std::vector<Reply<Parcel>> calls;
  while (!link.calls.empty() && link.calls.begin()->first <= through) {
    calls.push_back(std::move(link.calls.extract(link.calls.begin()).mapped()));
  }
  later.emplace_back([this, node, event, calls = std::move(calls)]() mutable {
    for (const Listener& listener : listeners_) listener(node, event);
    for (Reply<Parcel>& reply : calls) {
      reply(absl::UnavailableError(absl::StrCat("lost touch with broker ", Raw(node),
                                                ", so the outcome is unknown; try again")));
    }
  });
}

Reply<Parcel> Links::ReplyTo(const wire::Envelope& call) {
  if (call.call() == 0) return nullptr;
  return [this, node = NodeOf(call.member()), boot = call.boot(),
          id = call.call()](absl::StatusOr<Parcel> outcome) {
    wire::Envelope envelope = EnvelopeFor(node, wire::REPLY, {});
    envelope.set_call(id);
    envelope.set_code(outcome.status().raw_code());
    envelope.set_error(std::string(outcome.status().message()));
    std::lock_guard lock(mutex_);
    if (Link& link = links_[node]; link.boot == boot) {
      Put(link, std::move(envelope), outcome.ok() ? *std::move(outcome) : Parcel());
    }
  };
}

}  // namespace tidings
