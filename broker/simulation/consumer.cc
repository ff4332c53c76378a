#include "broker/simulation/consumer.h"

#include <memory>

namespace tidings {
namespace {

constexpr int kExtensionSeconds = 13;
constexpr int kAckTries = 8;

Received MessagesOf(const DeliveryHistory::Deliveries& deliveries) {
  Received messages;
  for (const auto* delivery : deliveries) messages.push_back(delivery->received);
  return messages;
}

// Of a request that is not wrapped, and has metadata.
pubsub::ReceivedMessage MessageIn(const HttpRequest& request) {
  pubsub::ReceivedMessage received;
  pubsub::PubsubMessage& message = *received.mutable_message();
  message.set_data(request.body);
  for (const auto& [name, value] : request.headers) {
    if (name == "x-goog-pubsub-message-id") message.set_message_id(value);
    if (name == "x-goog-pubsub-ordering-key") message.set_ordering_key(value);
    if (name == "color") (*message.mutable_attributes())[name] = value;
  }
  return received;
}

}  // namespace

void Consumer::Step() {
  if (!history_.features().push_endpoint.empty()) return;
  for (Worker& worker : workers_) worker.stream ? TendStream(worker) : OpenStream(worker);
  SimulatedBroker* broker = cluster_.AnyBroker(random_);
  if (broker != nullptr && mood_ == Mood::kCareless && OneIn(4)) Pull(*broker);
}

void Consumer::Pull(SimulatedBroker& broker) {
  Client(broker).Pull(history_.id(), 1 + static_cast<int>(random_() % 10),
                      [this, receiver = history_.NewReceiver()](const auto& response) mutable {
                        topic_.OnOutcome("Pull", response.status());
                        if (response.ok()) OnDelivered(receiver, *response);
                      });
}

void Consumer::TendStream(Worker& worker) {
  SimulatedBroker* broker = cluster_.broker(worker.stream->node);
  if (broker == nullptr || broker->process().started_at != worker.stream->broker_started_at) {
    worker.stream.reset();
  } else if (mood_ == Mood::kAway || (mood_ == Mood::kCareless && OneIn(100))) {
    std::exchange(worker.stream, std::nullopt)->hang_up();
  }
}

void Consumer::OpenStream(Worker& worker) {
  const auto node = static_cast<int>(random_() % SimulatedCluster::kMostNodes);
  SimulatedBroker* broker = cluster_.broker(node);
  if (broker == nullptr || mood_ == Mood::kAway) return;
  if (worker.client_id.empty() || worker.streams == 0) {
    worker.receiver = history_.NewReceiver();
  } else {
    history_.OnReturning(worker.receiver);
  }
  const auto read = [this, &worker, number = ++worker.streams](const auto& response) {
    // What was on its way when the worker hung up is lost.
    if (!worker.stream || worker.streams != number) return;
    if (response.ok() && mood_ == Mood::kCareless && OneIn(30)) {
      return std::exchange(worker.stream, std::nullopt)->hang_up();
    }
    if (response.ok()) return OnDelivered(worker.receiver, *response);
    topic_.OnOutcome("StreamingPull", response.status());
    worker.stream.reset();
  };
  worker.stream = {
      node, broker->process().started_at,
      Client(*broker).Subscribe(history_.id(), OneIn(2) ? 5 : 50, read, worker.client_id)};
}

void Consumer::OnDelivered(DeliveryHistory::Receiver& receiver, const Received& response) {
  const Deliveries deliveries = history_.OnDelivered(receiver, response);
  if (deliveries.empty()) return;
  mood_ != Mood::kDiligent&& OneIn(4) ? Extend(deliveries) : Answer(deliveries);
}

void Consumer::Extend(const Deliveries& deliveries) {
  Later(absl::Milliseconds(20), [=, this](Client client) {
    const absl::Duration until = executor_.Uptime() + absl::Seconds(kExtensionSeconds);
    client.SetDeadline(history_.id(), MessagesOf(deliveries), kExtensionSeconds,
                       [=, this](const absl::Status& answer) {
                         history_.OnExtended(deliveries, until, answer);
                         Answer(deliveries);
                       });
  });
}

void Consumer::Answer(const Deliveries& deliveries) {
  // Some take long enough for a fault to strike, and a few for their leases to end.
  const int most_millis = mood_ == Mood::kDiligent ? 1 : OneIn(50) ? 15'000 : OneIn(10) ? 2000 : 30;
  Later(absl::Milliseconds(most_millis), [=, this](Client client) {
    Deliveries good;
    Deliveries bad;
    for (auto* delivery : deliveries) {
      (Rejects(delivery->received.message()) ? bad : good).push_back(delivery);
    }
    Ack(good, kAckTries);
    if (bad.empty()) return;
    history_.OnNacking(bad);
    client.SetDeadline(history_.id(), MessagesOf(bad), 0, [](const absl::Status&) {});
    if (history_.features().exactly_once && OneIn(3)) {
      Later(absl::Milliseconds(300), [=, this](Client) { Ack(bad, 1); });
    }
  });
}

void Consumer::Ack(const Deliveries& deliveries, int tries_left) {
  if (deliveries.empty() || tries_left == 0) return;
  Later(absl::Milliseconds(tries_left == kAckTries ? 1 : 400), [=, this](Client client) {
    history_.OnAcking(deliveries);
    client.Ack(history_.id(), MessagesOf(deliveries), [=, this](const absl::Status& answer) {
      Ack(history_.OnAckAnswered(deliveries, answer), tries_left - 1);
    });
  });
}

void Consumer::OnPush(const HttpRequest& request, const std::function<void(HttpOutcome)>& answer) {
  const bool is_careless = mood_ == Mood::kCareless;
  if (is_careless && OneIn(30)) return answer({.kind = HttpOutcome::Kind::kUnreachable});
  // The request may have waited in its broker for any time.
  DeliveryHistory::Receiver receiver = history_.NewReceiver();
  receiver.asked_at = absl::ZeroDuration();
  const Deliveries one = history_.OnDelivered(receiver, {MessageIn(request)});
  if (one.empty()) return;
  const bool times_out = is_careless && OneIn(200);
  executor_.PostAfter(times_out ? request.timeout : absl::Milliseconds(random_() % 50), [=, this] {
    if (times_out || Rejects(one[0]->received.message())) {
      history_.OnNacking(one);
      return answer(times_out ? HttpOutcome{.kind = HttpOutcome::Kind::kTimedOut}
                              : HttpOutcome{.status = 500});
    }
    history_.OnAcking(one);
    answer({.status = 204});
  });
}

bool Consumer::Rejects(const pubsub::PubsubMessage& message) {
  if (mood_ != Mood::kCareless) return false;
  const bool is_poison = history_.features().max_attempts != 0 && message.data().size() % 16 == 0;
  return is_poison || OneIn(16);
}

void Consumer::Later(absl::Duration most, std::function<void(Client)> work) {
  executor_.PostAfter(most * (random_() % 1000) / 1000, [this, work = std::move(work)] {
    if (SimulatedBroker* broker = cluster_.AnyBroker(random_)) work(Client(*broker));
  });
}

}  // namespace tidings
