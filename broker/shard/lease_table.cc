#include "broker/shard/lease_table.h"

#include <algorithm>

namespace tidings {
namespace {

void Repay(const LeaseTable::Lease& lease, Credits& credits) {
  Amount& credit = credits[lease.receiver];
  ++credit.messages;
  credit.bytes += lease.size;
}

}  // namespace

void LeaseTable::Grant(Offset offset, const Lease& lease) {
  leases_.insert_or_assign(offset, lease);
  earliest_ = std::min(earliest_, lease.deadline);
}

bool LeaseTable::Holds(Offset offset, uint32_t generation) const {
  const auto it = leases_.find(offset);
  return it != leases_.end() && it->second.generation == generation;
}

void LeaseTable::Extend(Offset offset, uint32_t generation, absl::Duration deadline) {
  const auto it = leases_.find(offset);
  if (it == leases_.end() || it->second.generation != generation) return;
  it->second.deadline = deadline;
  earliest_ = std::min(earliest_, deadline);
}

void LeaseTable::End(Offset offset, Credits& credits) {
  const auto it = leases_.find(offset);
  if (it == leases_.end()) return;
  Repay(it->second, credits);
  leases_.erase(it);
}

template <typename Predicate>
void LeaseTable::EndIf(Credits& credits, Predicate ends) {
  earliest_ = absl::InfiniteDuration();
  absl::erase_if(leases_, [&](const auto& item) {
    const auto& [offset, lease] = item;
    if (!ends(offset, lease)) {
      earliest_ = std::min(earliest_, lease.deadline);
      return false;
    }
    Repay(lease, credits);
    return true;
  });
  if (leases_.empty()) leases_.rehash(0);  // Frees what a burst took.
}

void LeaseTable::EndAcked(const OffsetSet& acked, Credits& credits) {
  EndIf(credits, [&](Offset offset, const Lease&) { return acked.Contains(offset); });
}

void LeaseTable::EndAll(Credits& credits) {
  EndIf(credits, [](Offset, const Lease&) { return true; });
}

std::vector<Offset> LeaseTable::TakeExpired(absl::Duration now, Credits& credits) {
  std::vector<Offset> expired;
  EndIf(credits, [&](Offset offset, const Lease& lease) {
    if (lease.deadline <= now) expired.push_back(offset);
    return lease.deadline <= now;
  });
  std::sort(expired.begin(), expired.end());
  return expired;
}

}  // namespace tidings
