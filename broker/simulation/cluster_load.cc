#include "broker/simulation/cluster_load.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kKeys = 8;
constexpr int kStreamWindow = 20;

// The broker died, so the call has no outcome.
absl::Status UnlessCutShort(const absl::Status& status) {
  return absl::IsDeadlineExceeded(status) ? absl::UnavailableError("no answer") : status;
}

}  // namespace

absl::Status ClusterLoad::Start() {
  RETURN_IF_ERROR(Client(*AnyBroker()).CreateTopic(kTopic));
  for (const char* subscription : {kPulled, kStreamed, kUnread}) {
    RETURN_IF_ERROR(Client(*AnyBroker()).CreateSubscription(subscription, kTopic));
    history_.OnCreated(subscription, executor_.Uptime());
  }
  unread_[kUnread] = false;
  RETURN_IF_ERROR(features_.Start(kTopic));
  Step();
  return absl::OkStatus();
}

void ClusterLoad::Step() {
  // Bursts and lulls.
  executor_.PostAfter(absl::Microseconds(random_() % (random_() % 2 == 0 ? 200'000 : 2'000)),
                      [this] { Step(); });
  for (const int node : cluster_.RunningNodes()) Subscribe(node);
  SimulatedBroker* broker = AnyBroker();
  if (stopped_ || broker == nullptr) return;
  random_() % 3 == 0 ? Pull(*broker) : Publish(*broker);
}

void ClusterLoad::Publish(SimulatedBroker& broker) {
  const std::string key = random_() % 4 == 0 ? "" : RandomKey(random_, kKeys);
  Messages messages(1 + random_() % 3);
  for (pubsub::PubsubMessage& message : messages) {
    std::string data = absl::StrCat("message-", ++last_id_, " ");
    data.append(random_() % 300, static_cast<char>(random_()));
    message = RandomMessage(random_, data, key);
  }
  history_.OnPublishing(messages, executor_.Uptime());
  Client(broker).PublishMessages(kTopic, messages, [this, messages](const auto& response) {
    history_.OnOutcome("Publish", response.status());
    for (int i = 0; response.ok() && i < response->message_ids_size(); ++i) {
      history_.OnConfirmed(messages[i].data(), response->message_ids(i), executor_.Uptime());
    }
  });
}

void ClusterLoad::Pull(SimulatedBroker& broker) {
  Client(broker).Pull(kPulled, 1 + static_cast<int>(random_() % 20),
                      [this, asked_at = executor_.Uptime()](const auto& pulled) {
                        history_.OnOutcome("Pull", pulled.status());
                        Received messages = pulled.value_or(Received());
                        history_.OnDelivered(kPulled, messages, asked_at);
                        // The stragglers keep segments from emptying.
                        std::erase_if(messages, [&](const auto&) { return random_() % 8 == 0; });
                        Ack(kPulled, messages);
                      });
}

void ClusterLoad::Subscribe(int node) {
  SimulatedBroker& broker = *cluster_.broker(node);
  if (streams_.contains(node) && streams_[node] == broker.process().started_at) return;
  streams_[node] = broker.process().started_at;
  Client(broker).Subscribe(kStreamed, kStreamWindow,
                           [this, node, asked_at = executor_.Uptime()](const auto& response) {
                             history_.OnOutcome("StreamingPull", response.status());
                             if (!response.ok()) return void(streams_.erase(node));
                             history_.OnDelivered(kStreamed, *response, asked_at);
                             Ack(kStreamed, *response);
                           });
}

void ClusterLoad::Ack(const std::string& subscription, const Received& messages) {
  if (messages.empty()) return;
  executor_.Post([=, this] {
    SimulatedBroker* broker = AnyBroker();
    if (broker == nullptr) return;
    history_.OnAcking(subscription, messages);
    Client(*broker).Ack(subscription, messages, [=, this](const absl::Status& status) {
      history_.OnOutcome("Acknowledge", status);
      if (status.ok()) history_.OnAcked(subscription, messages, executor_.Uptime());
    });
  });
}

void ClusterLoad::ChangeCatalog() {
  SimulatedBroker* broker = AnyBroker();
  if (broker == nullptr) return;
  Client client(*broker);
  random_() % 2 == 0 ? CreateUnread(client) : RemakeScratch(client);
}

void ClusterLoad::CreateUnread(Client& client) {
  const bool is_snapshot = random_() % 3 == 0;
  const std::string id = absl::StrCat(kUnread, "-", ++last_id_);
  const absl::Status created = UnlessCutShort(is_snapshot ? client.CreateSnapshot(id, kUnread)
                                                          : client.CreateSubscription(id, kTopic));
  history_.OnOutcome("a creation", created);
  if (!created.ok()) return;
  history_.OnCreated(id, is_snapshot ? absl::ZeroDuration() : executor_.Uptime());
  unread_[id] = is_snapshot;
  if (SimulatedBroker* other = AnyBroker(); other != nullptr && random_() % 2 == 0) {
    history_.OnOutcome("a Get after its creation",
                       UnlessCutShort(is_snapshot ? Client(*other).GetSnapshot(id)
                                                  : Client(*other).GetSubscription(id)));
  }
}

// A topic's whole life, so that refills meet partitions that come and go. Each step goes through
// any broker, and has to see the steps before it.
void ClusterLoad::RemakeScratch(Client& client) {
  const std::string id = absl::StrCat("scratch-", ++last_id_);
  const std::vector<std::function<absl::Status(Client&)>> steps{
      [&](Client& any) { return any.CreateSubscription(id, id, "retain_acked_messages: true"); },
      [&](Client& any) { return any.Publish(id, {std::string(2000, 's')}); },
      [&](Client& any) { return any.Seek(id, absl::UnixEpoch(), "back").status(); },
      [&](Client& any) { return any.DeleteTopic(id); },
      [&](Client& any) { return any.DeleteSubscription(id); },
      [&](Client& any) {
        const absl::Status found = any.GetSubscription(id);
        if (found.ok()) return absl::InternalError("a deleted subscription");
        return absl::IsNotFound(found) ? absl::OkStatus() : found;
      }};
  absl::Status status = client.CreateTopic(id);
  for (size_t i = 0; status.ok() && i < steps.size() && AnyBroker() != nullptr; ++i) {
    Client any(*AnyBroker());
    status = steps[i](any);
  }
  history_.OnOutcome("a step in a topic's life", UnlessCutShort(status));
}

}  // namespace tidings
