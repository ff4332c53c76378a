#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "broker/peers/network.h"
#include "broker/peers/parcel.h"
#include "broker/runtime/executor.h"

namespace tidings {

// What has become of the link to a broker. After any of these, parcels may have been lost.
enum class LinkEvent { kUp, kGap, kSilent, kClosed };

// This broker's links to the others, which all groups share. Over a network that promises little,
// it delivers parcels in order and at most once, and tells both ends of a loss. Raft's are exempt.
// Thread-safe. Handlers, listeners and replies come on any thread, so they never block.
class Links final : public NetworkListener {
 public:
  struct Sender {
    MemberId member;
    uint64_t cluster;
    GroupId group;
  };
  // `reply` is null unless the parcel is a call.
  using Handler = std::function<void(const Sender&, Parcel, Reply<Parcel> reply)>;
  using Listener = std::function<void(NodeId, LinkEvent)>;

  struct Self {
    MemberId member;
    uint64_t cluster;
    uint64_t boot;  // Differs at each start, and is not 0.
    std::string address;
  };

  // `network` is null for a broker without peers.
  Links(Network* network, const Executor& clock, Self self)
      : network_(network), clock_(clock), node_(NodeOf(self.member)), self_(std::move(self)) {}

  // Call these two before the network starts.
  void Handle(wire::Kind kind, Handler handler) { handlers_.at(kind) = std::move(handler); }
  void Listen(Listener listener) { listeners_.push_back(std::move(listener)); }

  void SetCluster(uint64_t cluster);
  // A broker is reached at its place in `listed`, or else where it says that it is, or else where
  // it was `last_known` to be.
  void SetAddresses(const std::vector<std::string>& listed,
                    const std::map<NodeId, std::string>& last_known);
  // The brokers that have an address.
  std::vector<NodeId> Nodes() const;
  // As the broker itself has given it.
  std::string AddressOf(NodeId node) const;
  // The brokers that are ignored because they serve another cluster.
  size_t CountReadyForeigners() const;
  NodeId self() const { return node_; }

  void Send(NodeId to, wire::Kind kind, GroupId group, Parcel parcel);
  // Declined if the link is down, and UNAVAILABLE if it fails before the reply has come.
  void Call(NodeId to, wire::Kind kind, GroupId group, Parcel parcel, Reply<Parcel> reply);

  // Takes down the links that have gone silent. Each end sends a status at every tick.
  void Tick();

  void OnPacket(Packet packet) override;
  void OnDisconnected(const std::string& address) override;

 private:
  struct Link {
    std::string address;
    bool is_listed = false;
    uint64_t sent = 0;
    std::map<uint64_t, Reply<Parcel>> calls;

    std::string own_address;
    MemberId member = 0;
    uint64_t cluster = 0;
    uint64_t boot = 0;
    // The last few others, with what was received of each. A late packet can bring one back.
    std::deque<std::pair<uint64_t, uint64_t>> other_boots;
    uint64_t received = 0;
    std::optional<absl::Duration> heard_at;  // Absent once it is silent.
    bool up = false;
    // The last sequence that we have missed, and that it has.
    uint64_t missed = 0;
    uint64_t it_missed = 0;

    // Of a broker of another cluster at this node.
    uint64_t foreign_cluster = 0;
    absl::Duration foreign_ready_at = -absl::InfiniteDuration();
  };
  // What is left to do once the mutex is free.
  using Later = std::vector<Task>;

  // The caller of these holds the mutex.
  void Put(Link& link, wire::Envelope envelope, Parcel parcel);
  bool Admit(const wire::Envelope& envelope, Link& link, Later& later);
  bool SwitchBoot(const wire::Envelope& envelope, Link& link, Later& later);
  // Fails the calls up to the sequence `through`.
  void Reset(NodeId node, Link& link, LinkEvent event, Later& later, uint64_t through = UINT64_MAX);

  Reply<Parcel> ReplyTo(const wire::Envelope& call);

  Network* const network_;
  const Executor& clock_;
  const NodeId node_;
  std::array<Handler, wire::Kind_ARRAYSIZE> handlers_;
  std::vector<Listener> listeners_;

  mutable std::mutex mutex_;  // Guards all below.
  Self self_;
  std::map<NodeId, Link> links_;
};

}  // namespace tidings
