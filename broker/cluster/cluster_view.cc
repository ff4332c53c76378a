#include "broker/cluster/cluster_view.h"

#include <algorithm>
#include <utility>

namespace tidings {

std::optional<NodeId> ClusterView::LeaderOf(GroupId group) const {
  const int node = leaders_.at(Raw(group)).node;
  return node < 0 ? std::nullopt : std::optional(static_cast<NodeId>(node));
}

std::optional<ClusterView::Leader> ClusterView::LeadOf(GroupId group) const {
  std::lock_guard lock(mutex_);
  const auto [member, lead] = Latest(group);
  return lead == nullptr ? std::nullopt : std::optional(Leader{member, *lead});
}

std::shared_ptr<const stored::Roster> ClusterView::roster() const {
  std::lock_guard lock(mutex_);
  return roster_;
}

std::shared_ptr<const ClusterView::Broker> ClusterView::Find(NodeId node) const {
  std::lock_guard lock(mutex_);
  const auto it = brokers_.find(node);
  return it == brokers_.end() ? nullptr : it->second;
}

std::shared_ptr<const ClusterView::Broker> ClusterView::FindMember(MemberId member) const {
  std::shared_ptr<const Broker> broker = Find(NodeOf(member));
  return broker && broker->member == member ? broker : nullptr;
}

std::vector<std::shared_ptr<const ClusterView::Broker>> ClusterView::Reachable() const {
  std::vector<std::shared_ptr<const Broker>> brokers;
  std::lock_guard lock(mutex_);
  for (const auto& [node, broker] : brokers_) brokers.push_back(broker);
  return brokers;
}

std::vector<wire::Lead> ClusterView::OwnLeads() const {
  std::vector<wire::Lead> leads;
  std::lock_guard lock(mutex_);
  for (const auto& [group, lead] : own_leads_) leads.push_back(lead);
  return leads;
}

void ClusterView::SetRoster(stored::Roster roster) {
  std::lock_guard lock(mutex_);
  roster_ = std::make_shared<const stored::Roster>(std::move(roster));
}

void ClusterView::Put(Broker broker) {
  const NodeId node = NodeOf(broker.member);
  std::unique_lock lock(mutex_);
  brokers_[node] = std::make_shared<const Broker>(std::move(broker));
  UpdateLeaders(lock);
}

void ClusterView::Remove(NodeId node) {
  std::unique_lock lock(mutex_);
  brokers_.erase(node);
  UpdateLeaders(lock);
}

void ClusterView::SetOwnLead(GroupId group, std::optional<wire::Lead> lead) {
  std::unique_lock lock(mutex_);
  if (lead) {
    own_leads_[group] = *std::move(lead);
  } else {
    own_leads_.erase(group);
  }
  UpdateLeaders(lock);
}

std::pair<MemberId, const wire::Lead*> ClusterView::Latest(GroupId group) const {
  std::pair<MemberId, const wire::Lead*> latest{0, nullptr};
  if (const auto own = own_leads_.find(group); own != own_leads_.end()) {
    latest = {self_, &own->second};
  }
  for (const auto& [node, broker] : brokers_) {
    for (const wire::Lead& lead : broker->status.leads()) {
      if (lead.group() == Raw(group) && (!latest.second || lead.term() > latest.second->term())) {
        latest = {broker->member, &lead};
      }
    }
  }
  return latest;
}

void ClusterView::UpdateLeaders(std::unique_lock<std::mutex>& lock) {
  std::vector<GroupId> changed;
  for (uint32_t group = 0; group < leaders_.size(); ++group) {
    const auto [member, lead] = Latest(GroupId{group});
    const std::tuple reign(member, lead ? lead->term() : 0, lead ? lead->reign() : 0);
    if (std::exchange(leaders_[group].reign, reign) == reign) continue;
    leaders_[group].node = lead ? static_cast<int>(Raw(NodeOf(member))) : -1;
    changed.push_back(GroupId{group});
  }
  lock.unlock();
  for (const GroupId group : changed) {
    for (const Listener& listener : listeners_) listener(group);
  }
}

const wire::Lead::Replica* FindReplica(const wire::Lead& lead, MemberId member) {
  const auto it = std::ranges::find(lead.replicas(), member, &wire::Lead::Replica::member);
  return it == lead.replicas().end() ? nullptr : &*it;
}

}  // namespace tidings
