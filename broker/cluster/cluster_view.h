#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/time/time.h"
#include "broker/peers/peers.pb.h"
#include "broker/storage/ids.h"

namespace tidings {

// The pace of heartbeats and statuses.
inline constexpr absl::Duration kTick = absl::Milliseconds(100);

// What this broker knows of the cluster: the roster as it has applied it, and the latest word of
// each broker that it can reach, itself included. All of it may be a moment old. Thread-safe.
class ClusterView {
 public:
  struct Broker {
    MemberId member = 0;
    uint64_t cluster = 0;
    wire::Status status{};
  };
  struct Leader {
    MemberId member;
    wire::Lead lead;
  };
  // The group has another leader or none, or has lost its leases. Comes on any thread.
  using Listener = std::function<void(GroupId)>;

  ClusterView(MemberId self, uint32_t shards) : self_(self), leaders_(shards + 1) {}

  // Call it before the other threads run.
  void Listen(Listener listener) { listeners_.push_back(std::move(listener)); }

  MemberId self() const { return self_; }
  uint32_t shards() const { return leaders_.size() - 1; }

  // Cheap enough for every call.
  std::optional<NodeId> LeaderOf(GroupId group) const;
  std::optional<Leader> LeadOf(GroupId group) const;
  std::shared_ptr<const stored::Roster> roster() const;
  // Null if it cannot be reached.
  std::shared_ptr<const Broker> Find(NodeId node) const;
  // The same, unless the node has another volume by now.
  std::shared_ptr<const Broker> FindMember(MemberId member) const;
  std::vector<std::shared_ptr<const Broker>> Reachable() const;
  std::vector<wire::Lead> OwnLeads() const;

  void SetRoster(stored::Roster roster);
  void Put(Broker broker);
  void Remove(NodeId node);
  void SetOwnLead(GroupId group, std::optional<wire::Lead> lead);

 private:
  struct Known {
    std::atomic<int> node = -1;
    std::tuple<MemberId, uint64_t, uint64_t> reign;
  };

  // The caller of these holds the mutex, and the second lets go of it.
  std::pair<MemberId, const wire::Lead*> Latest(GroupId group) const;
  void UpdateLeaders(std::unique_lock<std::mutex>& lock);

  const MemberId self_;
  std::vector<Listener> listeners_;

  mutable std::mutex mutex_;  // Guards all below.
  std::vector<Known> leaders_;
  std::shared_ptr<const stored::Roster> roster_ = std::make_shared<stored::Roster>();
  std::map<NodeId, std::shared_ptr<const Broker>> brokers_;
  std::map<GroupId, wire::Lead> own_leads_;
};

// Null if the member is not in the group.
const wire::Lead::Replica* FindReplica(const wire::Lead& lead, MemberId member);

}  // namespace tidings
