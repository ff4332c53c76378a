#pragma once

#include <array>
#include <memory>
#include <random>

#include "broker/simulation/simulated_broker.h"
#include "broker/simulation/simulated_network.h"

namespace tidings {

// Up to five simulated brokers in three zones, with their volumes and their network. It works only
// inside RunFor and RunUntil, and its other calls come between those. Not thread-safe.
class SimulatedCluster {
 public:
  static constexpr int kMostNodes = 5;
  enum class Death { kKill, kPowerLoss };
  struct Options {
    uint64_t seed = 1;
    uint32_t shards = 2;
    int listed_peers = 3;
    // Small, so that a broker that was away often needs a refill.
    size_t tail_bytes = 16 << 10;
    FeedLimits feed_limits{};
  };

  explicit SimulatedCluster(const Options& options);

  // As main does, it sets a damaged volume aside.
  absl::Status Start(int node, std::optional<uint64_t> survivor_of = {});
  void Stop(int node, Death death);
  // It dies at one of its next few changes to the disk, or with `fails` that change fails.
  void DoomAtDisk(int node, Death death, bool fails);
  // False if there was none.
  bool CancelDooms();
  // As on SIGTERM. It stops by itself.
  void Depart(int node, absl::Duration quorum_wait);

  void RunFor(absl::Duration duration);
  bool RunUntil(absl::Duration limit, const std::function<bool()>& condition);
  // Every running broker says so, and they are all the members that there are.
  bool IsSettled();

  // Null unless it runs.
  SimulatedBroker* broker(int node);
  std::vector<int> RunningNodes();
  // Null if none runs.
  SimulatedBroker* AnyBroker(std::mt19937_64& random);
  // The node that leads the group, by its own account.
  std::optional<int> LeaderOf(GroupId group);
  // Of a node that is stopped.
  DiskImage& image(int node) { return machines_.at(node).image; }
  void SetClockError(int node, absl::Duration error);

  Scheduler& scheduler() { return scheduler_; }
  SimulatedNetwork& network() { return network_; }
  const Options& options() const { return options_; }
  int set_asides() const { return set_asides_; }

  // Decides how each change to a disk goes.
  std::function<SimulatedDisk::Outcome(int node, SimulatedDisk::Operation, const std::string& path)>
      disk_observer;
  RequestTap request_tap;
  PushEndpoint push_endpoint;

 private:
  struct Doom {
    int changes_left;
    Death death;
    bool fails;
  };
  struct Machine {
    DiskImage image = SimulatedBroker::EmptyImage();
    std::unique_ptr<SimulatedBroker> broker;
    absl::Duration clock_error;
    std::optional<Doom> doom;
  };

  absl::Status StartOnce(int node, std::optional<uint64_t> survivor_of);
  SimulatedDisk::Outcome BeforeDiskChange(int node, SimulatedDisk::Operation operation,
                                          const std::string& path);
  // May be called inside a task. Bury then frees it.
  void Kill(int node, Death death);
  void Bury();
  void Deliver(int from, int to, std::optional<Packet> packet);

  const Options options_;
  std::mt19937_64 random_;
  Scheduler scheduler_;
  SimulatedNetwork network_;
  std::array<Machine, kMostNodes> machines_;
  int set_asides_ = 0;
};

}  // namespace tidings
