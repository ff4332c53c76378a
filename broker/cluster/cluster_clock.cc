#include "broker/cluster/cluster_clock.h"

#include <algorithm>

namespace tidings {
namespace {

// A reading is as late as the packet that brought it.
constexpr absl::Duration kTolerance = absl::Seconds(5);

}  // namespace

void ClusterClock::SetOthers(const std::vector<NodeId>& nodes, bool is_listed) {
  std::lock_guard lock(mutex_);
  others_ = nodes;
  is_listed_ = is_listed;
}

void ClusterClock::OnReading(NodeId node, absl::Time time) {
  std::lock_guard lock(mutex_);
  origins_[node] = time - own_.Uptime();
}

absl::Time ClusterClock::Now() const {
  const absl::Time own = own_.Now();
  std::lock_guard lock(mutex_);
  if (is_listed_ && others_.empty()) return own;
  const std::vector<absl::Time> readings = Readings(own);
  // Of two it takes the later, since a stamp that is too early would shorten a message's life.
  const absl::Time median = readings[(readings.size() - 1) / 2];
  return absl::AbsDuration(median - own) < kTolerance ? own : median;
}

bool ClusterClock::IsChecked() const {
  std::lock_guard lock(mutex_);
  if (!is_listed_) return !origins_.empty();
  return others_.empty() ||
         std::ranges::any_of(others_, [&](NodeId node) { return origins_.contains(node); });
}

absl::Time ClusterClock::Reached() const {
  std::lock_guard lock(mutex_);
  const std::vector<absl::Time> readings = Readings(own_.Now());
  const size_t majority = (others_.size() + 1) / 2 + 1;
  return !is_listed_ || readings.size() < majority ? absl::UnixEpoch() : readings[majority - 1];
}

std::vector<absl::Time> ClusterClock::Readings(absl::Time own) const {
  std::vector<absl::Time> readings{own};
  const absl::Duration uptime = own_.Uptime();
  for (const auto& [node, origin] : origins_) {
    if (!is_listed_ || std::ranges::count(others_, node) > 0) readings.push_back(origin + uptime);
  }
  std::ranges::sort(readings, std::greater());
  return readings;
}

}  // namespace tidings
