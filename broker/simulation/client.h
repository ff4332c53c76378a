#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "broker/rules/pubsub.h"
#include "broker/simulation/simulated_broker.h"

namespace tidings {

using Received = std::vector<pubsub::ReceivedMessage>;

// Calls a simulated broker, naming resources by their ids in one project. Calls that return a
// status run the broker until it answers; those that take a callback return at once.
class Client {
 public:
  // Seek to the snapshot of this id, or to this time.
  using SeekTarget = std::variant<std::string, absl::Time>;

  explicit Client(SimulatedBroker& broker) : broker_(broker) {}

  // `settings` has more of the resource's fields, in protobuf's text format.
  absl::Status CreateTopic(const std::string& id, const std::string& settings = "");
  absl::Status CreateSubscription(const std::string& id, const std::string& topic,
                                  const std::string& settings = "");
  absl::Status CreateSnapshot(const std::string& id, const std::string& subscription);

  absl::Status SetRetention(const std::string& subscription, absl::Duration retention);

  absl::Status DeleteTopic(const std::string& id);
  absl::Status DeleteSubscription(const std::string& id);
  absl::Status DeleteSnapshot(const std::string& id);
  absl::Status GetSubscription(const std::string& id);
  absl::Status GetSnapshot(const std::string& id);

  // Admin.Seek. Returns whether this call carried it out.
  absl::StatusOr<bool> Seek(const std::string& subscription, const SeekTarget& target,
                            const std::string& seek_id);

  void Publish(const std::string& topic, const std::vector<std::string>& messages,
               Reply<pubsub::PublishResponse> reply);
  absl::Status Publish(const std::string& topic, const std::vector<std::string>& messages);

  void Pull(const std::string& subscription, int most, Reply<Received> reply);

  // A StreamingPull. `reader` gets each response, and at last an error.
  void Subscribe(const std::string& subscription, int most_outstanding, Reply<Received> reader);
  // Pulls until nothing comes, and acks nothing.
  absl::StatusOr<Received> PullAll(const std::string& subscription);

  void Ack(const std::string& subscription, const Received& messages, Done done);
  absl::Status Ack(const std::string& subscription, const Received& messages);
  absl::Status SetDeadline(const std::string& subscription, const Received& messages, int seconds);

  absl::Status Resize(uint32_t brokers);

  // The figures once they have had time to settle. Absent if they are unknown.
  std::optional<v1::RegionBacklog> Backlog(const std::string& subscription);

 private:
  template <typename Response>
  void Send(const std::string& method, const google::protobuf::MessageLite& request,
            Reply<Response> reply);

  // Runs the broker until it has answered what start(reply) sends.
  template <typename Result, typename Start>
  absl::StatusOr<Result> Await(Start start);

  absl::Status CallForStatus(const std::string& method,
                             const google::protobuf::MessageLite& request);

  SimulatedBroker& broker_;
};

// The messages' data, sorted.
std::vector<std::string> DataOf(const Received& messages);

}  // namespace tidings
