#pragma once

#include <map>
#include <random>
#include <string>

#include "broker/simulation/consumer.h"

namespace tidings {

// A few subscriptions with random features, their consumers, and the reader of their dead letters.
class FeatureLoad {
 public:
  FeatureLoad(SimulatedCluster& cluster, History& history, uint64_t seed)
      : cluster_(cluster),
        history_(history),
        executor_(cluster.scheduler().AddExecutor()),
        random_(seed) {}

  // Call it before anything is published to the topic.
  absl::Status Start(const std::string& topic);
  // Leaves a backlog.
  void Stop();

  // On a calm cluster, checks those backlogs, has them consumed and checks again. `stored` is all
  // that the topic ever had.
  absl::Status CheckEnd(const Messages& stored);

  // For the report of a failure.
  const std::string& story() const { return story_; }
  int dead_letters() const { return dead_letters_; }
  int pushes() const { return pushes_; }

 private:
  void Step();
  void PullDeadLetters(SimulatedBroker& broker);
  void OnDeadLetter(const pubsub::PubsubMessage& letter);
  absl::Status CheckRest(DeliveryHistory& subscription, const Messages& stored);
  absl::Status Drain();

  SimulatedCluster& cluster_;
  History& history_;
  Executor& executor_;
  std::mt19937_64 random_;
  std::map<std::string, Consumer> consumers_;  // By subscription id.
  bool awaits_dead_letters_ = false;
  std::string story_;
  int dead_letters_ = 0;
  int pushes_ = 0;
};

}  // namespace tidings
