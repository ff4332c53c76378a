#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "broker/rules/pubsub.h"
#include "broker/simulation/simulated_broker.h"

namespace tidings {

using Received = std::vector<pubsub::ReceivedMessage>;
using Messages = std::vector<pubsub::PubsubMessage>;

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
  // Sets the field `path` to what `settings` has.
  absl::Status UpdateSubscription(const std::string& id, const std::string& path,
                                  const std::string& settings);

  absl::Status DeleteTopic(const std::string& id);
  absl::Status DeleteSubscription(const std::string& id);
  absl::Status DeleteSnapshot(const std::string& id);
  absl::Status Detach(const std::string& id);
  absl::Status GetSubscription(const std::string& id);
  absl::Status GetSnapshot(const std::string& id);

  // Admin.Seek. Returns whether this call carried it out.
  absl::StatusOr<bool> Seek(const std::string& subscription, const SeekTarget& target,
                            const std::string& seek_id);

  void Publish(const std::string& topic, const std::vector<std::string>& messages,
               Reply<pubsub::PublishResponse> reply);
  absl::Status Publish(const std::string& topic, const std::vector<std::string>& messages);
  void PublishMessages(const std::string& topic, const Messages& messages,
                       Reply<pubsub::PublishResponse> reply);
  absl::Status PublishMessages(const std::string& topic, const Messages& messages);

  // It waits half a second for a message.
  void Pull(const std::string& subscription, int most, Reply<Received> reply);
  absl::StatusOr<Received> Pull(const std::string& subscription, int most);

  // A StreamingPull. `reader` gets each response, and at last an error.
  HangUp Subscribe(const std::string& subscription, int most_outstanding, Reply<Received> reader,
                   const std::string& client_id = "");
  // Pulls until nothing comes, and acks nothing.
  absl::StatusOr<Received> PullAll(const std::string& subscription);
  // Admin.Peek, to its last page.
  absl::StatusOr<Messages> Peek(const std::string& subscription, int page_size = 1000);

  void Ack(const std::string& subscription, const Received& messages, Done done);
  absl::Status Ack(const std::string& subscription, const Received& messages);
  void SetDeadline(const std::string& subscription, const Received& messages, int seconds,
                   Done done);
  absl::Status SetDeadline(const std::string& subscription, const Received& messages, int seconds);

  absl::Status Resize(uint32_t brokers);

  // The figures once they have had time to settle. Absent if they are unknown.
  std::optional<v1::RegionBacklog> Backlog(const std::string& subscription);
  // All that is reported at this moment, by subscription id.
  std::map<std::string, v1::SubscriptionBacklog> Reports();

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

std::string TopicName(const std::string& id);

// Why each ack id failed, as an exactly-once subscription's error says.
using RefusedIds = std::map<std::string, std::string>;
inline constexpr char kInvalidAckId[] = "PERMANENT_FAILURE_INVALID_ACK_ID";
inline constexpr char kUnorderedAckId[] = "TRANSIENT_FAILURE_UNORDERED_ACK_ID";
RefusedIds RefusedIn(const absl::Status& status);

// The start of a message's data, which tells it apart.
inline std::string Label(const std::string& data) { return data.substr(0, data.find(' ')); }

// Messages with this data and ordering key.
Messages Keyed(const std::string& key, const std::vector<std::string>& data);

// The messages' data, as they came and sorted.
std::vector<std::string> DataInOrder(const Received& messages);
std::vector<std::string> DataOf(const Received& messages);

}  // namespace tidings
