#include "broker/simulation/feature_load.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr char kGraveyard[] = "graveyard";
constexpr char kEndpoint[] = "https://push.example/";

// A push may pause for a minute.
constexpr absl::Duration kLongestDrain = absl::Minutes(3);

}  // namespace

absl::Status FeatureLoad::Start(const std::string& topic) {
  Client client(*cluster_.AnyBroker(random_));
  RETURN_IF_ERROR(client.CreateTopic(Features::kDeadLetterTopic));
  RETURN_IF_ERROR(client.CreateSubscription(kGraveyard, Features::kDeadLetterTopic));
  for (const std::string id : {"first", "second"}) {
    Features features = Features::Random(random_);
    if (random_() % 3 == 0) features.retry = {absl::ZeroDuration(), absl::Milliseconds(300)};
    if (!features.exactly_once && random_() % 3 == 0) features.push_endpoint = kEndpoint + id;
    absl::StrAppend(&story_, "\n  ", id, " has ", features.Settings());
    RETURN_IF_ERROR(client.CreateSubscription(id, topic, features.Settings()));
    consumers_.try_emplace(id, id, features, cluster_, history_, executor_, random_());
    awaits_dead_letters_ |= features.max_attempts != 0;
  }
  cluster_.push_endpoint = [this](const HttpRequest& request, const auto& answer) {
    ++pushes_;
    consumers_.at(request.url.substr(std::strlen(kEndpoint))).OnPush(request, answer);
  };
  Step();
  return absl::OkStatus();
}

void FeatureLoad::Stop() {
  for (auto& [id, consumer] : consumers_) consumer.SetMood(Consumer::Mood::kAway);
  awaits_dead_letters_ = false;
}

void FeatureLoad::Step() {
  executor_.PostAfter(absl::Milliseconds(random_() % 150), [this] { Step(); });
  for (auto& [id, consumer] : consumers_) consumer.Step();
  SimulatedBroker* broker = cluster_.AnyBroker(random_);
  if (broker != nullptr && awaits_dead_letters_ && random_() % 10 == 0) PullDeadLetters(*broker);
}

// The sooner one is seen, the fewer attempts it can have had. They stay, for the last check.
void FeatureLoad::PullDeadLetters(SimulatedBroker& broker) {
  Client(broker).Pull(kGraveyard, 1000, [this](const auto& response) {
    for (const auto& received : response.value_or(Received())) OnDeadLetter(received.message());
  });
}

void FeatureLoad::OnDeadLetter(const pubsub::PubsubMessage& letter) {
  const auto source =
      consumers_.find(AttributeOf(letter, "CloudPubSubDeadLetterSourceSubscription"));
  if (source == consumers_.end()) return history_.Fail("a dead letter does not name its source");
  source->second.history().OnDeadLetter(letter);
}

absl::Status FeatureLoad::CheckEnd(const Messages& stored) {
  for (auto& [id, consumer] : consumers_) RETURN_IF_ERROR(CheckRest(consumer.history(), stored));
  RETURN_IF_ERROR(Drain());
  for (auto& [id, consumer] : consumers_) RETURN_IF_ERROR(CheckRest(consumer.history(), stored));
  return absl::OkStatus();
}

absl::Status FeatureLoad::CheckRest(DeliveryHistory& subscription, const Messages& stored) {
  Client client(*cluster_.AnyBroker(random_));
  // A push or the end of a lease can still take a message, so the backlog has to hold still.
  for (size_t size = SIZE_MAX;;) {
    const std::optional<v1::RegionBacklog> reported = client.Backlog(subscription.id());
    ASSIGN_OR_RETURN(const Messages rest, client.Peek(subscription.id()));
    if (std::exchange(size, rest.size()) != rest.size()) continue;
    ASSIGN_OR_RETURN(const Messages letters, client.Peek(kGraveyard));
    for (const pubsub::PubsubMessage& letter : letters) OnDeadLetter(letter);
    dead_letters_ = static_cast<int>(letters.size());
    subscription.CheckRest(rest, reported.value_or(v1::RegionBacklog()), stored);
    return history_.verdict();
  }
}

absl::Status FeatureLoad::Drain() {
  for (auto& [id, consumer] : consumers_) consumer.SetMood(Consumer::Mood::kDiligent);
  const absl::Duration limit = executor_.Uptime() + kLongestDrain;
  Client client(*cluster_.AnyBroker(random_));
  for (const auto& [id, consumer] : consumers_) {
    for (;;) {
      const std::optional<v1::RegionBacklog> backlog = client.Backlog(id);
      RETURN_IF_ERROR(history_.verdict());
      if (backlog && backlog->messages() == 0) break;
      if (executor_.Uptime() < limit) continue;
      return absl::InternalError(absl::StrCat(id, " has stalled with ",
                                              backlog ? backlog->ShortDebugString() : "nothing"));
    }
  }
  return absl::OkStatus();
}

}  // namespace tidings
