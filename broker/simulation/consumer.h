#pragma once

#include <array>
#include <random>
#include <string>

#include "broker/simulation/delivery_history.h"
#include "broker/simulation/simulated_cluster.h"

namespace tidings {

// The subscribers of one subscription with features: pulls and streams through any broker, or its
// push endpoint. They ack, nack, extend, ack too late, and drop messages and streams.
class Consumer {
 public:
  enum class Mood { kCareless, kAway, kDiligent };

  Consumer(const std::string& id, const Features& features, SimulatedCluster& cluster,
           History& topic, Executor& executor, uint64_t seed)
      : cluster_(cluster),
        topic_(topic),
        executor_(executor),
        history_(id, features, topic, executor),
        random_(seed) {}

  // Call it often.
  void Step();
  void SetMood(Mood mood) { mood_ = mood; }
  void OnPush(const HttpRequest& request, const std::function<void(HttpOutcome)>& answer);

  DeliveryHistory& history() { return history_; }

 private:
  using Deliveries = DeliveryHistory::Deliveries;
  // Has one stream at a time.
  struct Worker {
    struct Stream {
      int node;
      absl::Duration broker_started_at;
      HangUp hang_up;
    };
    std::string client_id;  // Without one, each of its streams is a stranger to the last.
    std::optional<Stream> stream{};
    int streams = 0;
    DeliveryHistory::Receiver receiver{};
  };

  void Pull(SimulatedBroker& broker);
  void TendStream(Worker& worker);
  void OpenStream(Worker& worker);
  void OnDelivered(DeliveryHistory::Receiver& receiver, const Received& response);
  void Extend(const Deliveries& deliveries);
  void Answer(const Deliveries& deliveries);
  void Ack(const Deliveries& deliveries, int tries_left);
  bool Rejects(const pubsub::PubsubMessage& message);

  // Calls work(client) with any broker, after a random time. Not if no broker runs then.
  void Later(absl::Duration most, std::function<void(Client)> work);
  bool OneIn(int count) { return random_() % count == 0; }

  SimulatedCluster& cluster_;
  History& topic_;
  Executor& executor_;
  DeliveryHistory history_;
  std::mt19937_64 random_;
  Mood mood_ = Mood::kCareless;
  std::array<Worker, 2> workers_{{{""}, {"returning"}}};
};

}  // namespace tidings
