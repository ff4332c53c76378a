#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "broker/runtime/executor.h"
#include "broker/storage/ids.h"

namespace tidings {

// The time by the members' clocks together, so that one wrong clock expires nothing early.
// Thread-safe.
class ClusterClock {
 public:
  explicit ClusterClock(const Executor& own) : own_(own) {}

  // All members but this broker. A roster that does not list it yet is out of date, and says
  // nothing of how many clocks make a majority.
  void SetOthers(const std::vector<NodeId>& nodes, bool is_listed);
  void OnReading(NodeId node, absl::Time time);

  // For stamping: the median of the clocks that are known, or this broker's if it is close to that.
  absl::Time Now() const;
  // False after a start, until another member has been heard, if there is one.
  bool IsChecked() const;
  // For expiring: a time that the clocks of a majority have reached.
  absl::Time Reached() const;

 private:
  // The latest first.
  std::vector<absl::Time> Readings(absl::Time own) const;

  const Executor& own_;
  mutable std::mutex mutex_;  // Guards all below.
  std::vector<NodeId> others_;
  bool is_listed_ = true;
  // What each clock would have read at uptime zero, which a jump of our own does not move.
  std::map<NodeId, absl::Time> origins_;
};

}  // namespace tidings
