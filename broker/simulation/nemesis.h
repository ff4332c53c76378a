#pragma once

#include <random>
#include <set>
#include <string>

#include "broker/simulation/cluster_load.h"

namespace tidings {

// Brings faults upon a simulated cluster. They overlap freely, except that it destroys no more data
// than three replicas promise to survive.
class Nemesis {
 public:
  Nemesis(SimulatedCluster& cluster, ClusterLoad& load, History& history, uint64_t seed)
      : cluster_(cluster),
        load_(load),
        history_(history),
        random_(seed),
        size_(cluster.options().listed_peers) {}

  // One fault, repair or change.
  void Strike();
  // Mends the network and the clocks, and runs just the brokers that there should be. False if the
  // cluster does not settle.
  bool Heal();

  // What it has done, for the report of a failure.
  const std::string& story() const { return story_; }

 private:
  using Death = SimulatedCluster::Death;

  void Crash(int node);
  void Partition(int node);
  void JumpClock(int node);
  void FlipBits(int node);
  void SpoilVolume(int node);
  void Resize();
  // Starts those that should run, and stops those that have left.
  void Supervise();

  Death AnyDeath() { return random_() % 2 == 0 ? Death::kKill : Death::kPowerLoss; }
  void Note(const std::string& what, int node = -1);

  SimulatedCluster& cluster_;
  ClusterLoad& load_;
  History& history_;
  std::mt19937_64 random_;
  std::string story_;

  int size_;
  int started_ = size_;  // The nodes below this may hold replicas.
  bool size_is_stored_ = true;
  std::optional<int> wrong_clock_;
  std::set<absl::Duration> flipped_;  // When their requests were sent.
  bool needs_three_ = false;
  bool has_spoilt_ = false;
};

}  // namespace tidings
