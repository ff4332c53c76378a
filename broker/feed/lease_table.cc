#include "broker/feed/lease_table.h"

#include <algorithm>
#include <utility>

namespace tidings {

void LeaseTable::Grant(Offset offset, const Lease& lease) {
  leases_.insert_or_assign(offset, lease);
  earliest_ = std::min(earliest_, lease.deadline);
}

void LeaseTable::Charge(ReceiverId receiver, Amount amount) {
  if (amount.messages > 0) outstanding_[receiver] += amount;
}

Lease* LeaseTable::Find(Offset offset) {
  const auto it = leases_.find(offset);
  return it == leases_.end() ? nullptr : &it->second;
}

Lease* LeaseTable::Find(Offset offset, uint64_t generation) {
  Lease* lease = Find(offset);
  return lease != nullptr && lease->generation == generation ? lease : nullptr;
}

void LeaseTable::SetDeadline(Lease& lease, absl::Duration deadline) {
  lease.deadline = deadline;
  earliest_ = std::min(earliest_, deadline);
}

void LeaseTable::SetState(Lease& lease, Lease::State state) {
  Repay(lease);
  lease.state = state;
  lease.deadline = absl::InfiniteDuration();
}

std::optional<Lease> LeaseTable::End(Offset offset) {
  const auto it = leases_.find(offset);
  if (it == leases_.end()) return std::nullopt;
  Repay(it->second);
  const Lease ended = it->second;
  leases_.erase(it);
  return ended;
}

void LeaseTable::EndAll() {
  for (auto& [offset, lease] : std::exchange(leases_, {})) Repay(lease);
}

std::vector<Offset> LeaseTable::Select(absl::FunctionRef<bool(Offset, const Lease&)> wanted) const {
  std::vector<Offset> selected;
  for (const auto& [offset, lease] : leases_) {
    if (wanted(offset, lease)) selected.push_back(offset);
  }
  std::ranges::sort(selected);
  return selected;
}

std::vector<Offset> LeaseTable::FindExpired(absl::Duration now) {
  if (earliest_ > now) return {};
  if (leases_.empty()) leases_.rehash(0);  // Frees what a burst took.
  earliest_ = absl::InfiniteDuration();
  return Select([&](Offset, const Lease& lease) {
    if (lease.deadline > now) earliest_ = std::min(earliest_, lease.deadline);
    return lease.deadline <= now;
  });
}

Outstanding LeaseTable::TakeChanges() {
  Outstanding changed = std::exchange(credits_, {});
  for (auto& [receiver, amount] : changed) {
    outstanding_.at(receiver) -= amount;
    amount = outstanding_.at(receiver);
    if (amount.messages == 0) outstanding_.erase(receiver);
  }
  return changed;
}

void LeaseTable::Repay(Lease& lease) {
  const ReceiverId receiver = std::exchange(lease.receiver, ReceiverId::kNobody);
  if (receiver != ReceiverId::kNobody) credits_[receiver] += {1, lease.size};
}

}  // namespace tidings
