#pragma once

#include <random>
#include <string>
#include <vector>

#include "broker/simulation/feature_load.h"
#include "broker/simulation/history.h"
#include "broker/simulation/simulated_cluster.h"

namespace tidings {

// Random clients of a simulated cluster, each call through any broker. They write down what
// happens.
class ClusterLoad {
 public:
  static constexpr char kTopic[] = "orders";
  static constexpr char kPulled[] = "pulled";
  static constexpr char kStreamed[] = "streamed";
  static constexpr char kUnread[] = "unread";

  ClusterLoad(SimulatedCluster& cluster, History& history, uint64_t seed)
      : cluster_(cluster),
        history_(history),
        executor_(cluster.scheduler().AddExecutor()),
        random_(seed),
        features_(cluster, history, random_()) {}

  // Makes the resources. From then on it publishes, pulls, streams and acks while the cluster runs.
  absl::Status Start();
  // Only the streams go on.
  void Stop() {
    stopped_ = true;
    features_.Stop();
  }

  // Makes one change to the catalog, and runs the cluster until it is answered.
  void ChangeCatalog();

  // Those that nobody reads, by whether each is a snapshot.
  const std::map<std::string, bool>& unread() const { return unread_; }
  FeatureLoad& features() { return features_; }

 private:
  void Step();
  void Publish(SimulatedBroker& broker);
  void Pull(SimulatedBroker& broker);
  void Subscribe(int node);
  void Ack(const std::string& subscription, const Received& messages);

  void CreateUnread(Client& client);
  void RemakeScratch(Client& client);
  // Null if none runs.
  SimulatedBroker* AnyBroker() { return cluster_.AnyBroker(random_); }

  SimulatedCluster& cluster_;
  History& history_;
  Executor& executor_;
  std::mt19937_64 random_;
  FeatureLoad features_;
  bool stopped_ = false;
  int last_id_ = 0;
  std::map<std::string, bool> unread_;
  // By node: when the broker started that has an open stream.
  std::map<int, absl::Duration> streams_;
};

}  // namespace tidings
