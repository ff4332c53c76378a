#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "broker/runtime/executor.h"
#include "broker/simulation/features.h"
#include "broker/simulation/history.h"

namespace tidings {

// What the subscribers of one subscription have been given and told, and whether its filter,
// ordering, exactly-once and dead-letter policy allow that. A call whose outcome is unknown permits
// both. Faults go to the topic's history.
class DeliveryHistory {
 public:
  struct Delivery {
    pubsub::ReceivedMessage received;
    int receiver;
    // The lease began between these two.
    absl::Duration asked_at;
    absl::Duration received_at;
    absl::Duration lasts_until;  // At least.
    // Earlier deliveries of its key, whose failure would call it back.
    std::vector<const Delivery*> follows{};
    bool is_nacked = false;
    bool is_acked = false;  // And confirmed.
    bool cannot_fail = false;
  };
  using Deliveries = std::vector<Delivery*>;

  // A Pull, a stream or a push request.
  struct Receiver {
    int id;
    absl::Duration asked_at;  // Its next response is leased after this.
    std::map<std::string, std::vector<const Delivery*>> unbroken_runs{};  // By ordering key.
  };

  DeliveryHistory(std::string id, Features features, History& topic, const Executor& clock)
      : id_(std::move(id)), features_(std::move(features)), topic_(topic), clock_(clock) {}

  Receiver NewReceiver() { return {++last_receiver_, clock_.Uptime()}; }
  // It opens another stream with the same client id.
  void OnReturning(Receiver& receiver);
  Deliveries OnDelivered(Receiver& receiver, const Received& response);
  void OnExtended(const Deliveries& deliveries, absl::Duration until, const absl::Status& answer);
  void OnNacking(const Deliveries& deliveries);
  void OnAcking(const Deliveries& deliveries);
  // Returns those to try again.
  Deliveries OnAckAnswered(const Deliveries& deliveries, const absl::Status& answer);
  void OnDeadLetter(const pubsub::PubsubMessage& letter);

  // `rest` is all that the subscription has, and `stored` all that its topic ever had.
  void CheckRest(const Messages& rest, const v1::RegionBacklog& reported, const Messages& stored);

  const std::string& id() const { return id_; }
  const Features& features() const { return features_; }

 private:
  struct Fate {
    std::vector<const Delivery*> deliveries;
    int acks = 0;  // That may have taken effect.
    int nacks = 0;
    bool is_dead_letter = false;
  };

  void CheckOrder(Receiver& receiver, Delivery& delivery);
  void CheckOneReceiver(const Delivery& delivery);
  void CheckExactlyOnce(const Delivery& delivery);
  void OnAcked(Delivery& delivery);
  // Whether `answer` refuses the id for good.
  bool IsRefused(const Delivery& delivery, const absl::Status& answer);
  bool IsUnderstood(const std::string& call, const absl::Status& answer);

  // Each failed attempt takes a nack or a whole lease.
  int MostFailures(const std::string& data);
  bool MayHaveLeft(const std::string& data);
  void Fail(const std::string& data, const std::string& what);

  const std::string id_;
  const Features features_;
  History& topic_;
  const Executor& clock_;
  std::deque<Delivery> deliveries_;
  std::map<std::string, Fate> fates_;  // By data.
  int last_receiver_ = 0;
};

}  // namespace tidings
