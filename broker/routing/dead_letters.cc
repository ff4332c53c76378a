#include "broker/routing/dead_letters.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/check.h"

namespace tidings {
namespace {

void NameSource(absl::string_view subscription, absl::Time published, uint32_t attempts,
                pubsub::PubsubMessage& message) {
  auto& attributes = *message.mutable_attributes();
  attributes["CloudPubSubDeadLetterSourceDeliveryCount"] = absl::StrCat(attempts);
  attributes["CloudPubSubDeadLetterSourceSubscription"] =
      std::string(subscription.substr(subscription.rfind('/') + 1));
  attributes["CloudPubSubDeadLetterSourceSubscriptionProject"] =
      std::string(absl::StripPrefix(ProjectOf(subscription), "projects/"));
  attributes["CloudPubSubDeadLetterSourceTopicPublishTime"] =
      absl::FormatTime("%Y-%m-%dT%H:%M:%E3S%Ez", published, absl::UTCTimeZone());
}

}  // namespace

void DeadLetters::Forward(const stored::DeliveryPolicy::DeadLetter& policy, const Leased& letters,
                          Done done) {
  if (directory_.Find(ResourceKind::kTopic, policy.topic()).ok()) {
    return Publish(policy, letters, std::move(done));
  }
  // The topic may be so new that this broker has not heard of it.
  catalog_.CatchUp([=, this, done = std::move(done)](const absl::Status& status) mutable {
    status.ok() ? Publish(policy, letters, std::move(done)) : done(status);
  });
}

void DeadLetters::Publish(const stored::DeliveryPolicy::DeadLetter& policy, const Leased& letters,
                          Done done) {
  const absl::StatusOr<ResourcePtr> topic = directory_.Find(ResourceKind::kTopic, policy.topic());
  if (!topic.ok()) return done(topic.status());
  std::vector<std::string> encoded;
  pubsub::PubsubMessage message;
  for (const Leased::Run& run : letters.runs) {
    letters.ForEachIn(run, [&](const Record& record, const DeliveryRef& letter) {
      CHECK(message.ParseFromArray(record.Message(letter.offset).data(),
                                   static_cast<int>(letter.size)));
      NameSource(policy.subscription(), record.publish_time(), run.attempt, message);
      encoded.push_back(message.SerializeAsString());
    });
  }
  const std::vector<absl::string_view> messages(encoded.begin(), encoded.end());
  publishes_.Publish(*topic, message.ordering_key(), messages,
                     [this, topic = *topic, done = std::move(done)](const auto& first_id) mutable {
                       if (!absl::IsNotFound(first_id.status())) return done(first_id.status());
                       catalog_.ExplainMissing(topic, std::move(done));
                     });
}

}  // namespace tidings
