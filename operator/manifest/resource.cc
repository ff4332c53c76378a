#include "operator/manifest/resource.h"

#include <google/protobuf/util/message_differencer.h>

#include "absl/strings/ascii.h"
#include "common/check.h"
#include "common/proto_time.h"
#include "common/quote.h"

namespace tidings {
namespace {

std::vector<std::string> MutableFields(const pubsub::Topic&) {
  return {"labels", "message_retention_duration"};
}

std::vector<std::string> MutableFields(const pubsub::Subscription&) {
  return {"labels",
          "ack_deadline_seconds",
          "message_retention_duration",
          "retain_acked_messages",
          "expiration_policy",
          "enable_exactly_once_delivery",
          "retry_policy",
          "dead_letter_policy",
          "push_config"};
}

std::vector<std::string> MutableFields(const pubsub::Snapshot&) { return {"labels"}; }

// Spells out the same choice in the same way, whoever made the resource.
pubsub::Subscription Comparable(pubsub::Subscription subscription) {
  pubsub::PushConfig& push = *subscription.mutable_push_config();
  if (push.has_pubsub_wrapper()) push.clear_pubsub_wrapper();
  if (push.push_endpoint().empty()) push.Clear();
  return subscription;
}

template <typename Message>
Message Comparable(const Message& message) {
  return message;
}

bool SameField(const google::protobuf::Message& a, const google::protobuf::Message& b,
               const std::string& name) {
  const google::protobuf::FieldDescriptor* field = a.GetDescriptor()->FindFieldByName(name);
  CHECK(field != nullptr);
  return google::protobuf::util::MessageDifferencer().CompareWithFields(a, b, {field}, {field});
}

}  // namespace

std::string KindName(Kind kind) {
  constexpr const char* kNames[] = {"Topic", "Subscription", "Snapshot"};
  return kNames[static_cast<int>(kind)];
}

std::string Noun(Kind kind) { return absl::AsciiStrToLower(KindName(kind)); }

std::string Plural(Kind kind) { return Noun(kind) + "s"; }

std::vector<std::string> ChangedFields(const Resource& desired, const Resource& actual) {
  return std::visit(
      [&]<typename Message>(const Message& wanted) {
        std::vector<std::string> fields = MutableFields(wanted);
        const Message a = Comparable(wanted);
        const Message b = Comparable(std::get<Message>(actual));
        std::erase_if(fields, [&](const std::string& field) { return SameField(a, b, field); });
        return fields;
      },
      desired);
}

std::optional<ImmutableChange> FindImmutableChange(const Resource& desired,
                                                   const Resource& actual) {
  const auto* wanted = std::get_if<pubsub::Subscription>(&desired);
  if (wanted == nullptr) return std::nullopt;
  const auto& existing = std::get<pubsub::Subscription>(actual);
  if (wanted->filter() != existing.filter()) {
    return ImmutableChange{"filter", Quote(existing.filter())};
  }
  if (wanted->enable_message_ordering() != existing.enable_message_ordering()) {
    return ImmutableChange{"enableMessageOrdering",
                           existing.enable_message_ordering() ? "true" : "false"};
  }
  return std::nullopt;
}

absl::Duration Retention(const Resource& resource) {
  if (const auto* topic = std::get_if<pubsub::Topic>(&resource)) {
    return FromProto(topic->message_retention_duration());
  }
  if (const auto* subscription = std::get_if<pubsub::Subscription>(&resource)) {
    return FromProto(subscription->message_retention_duration());
  }
  return absl::ZeroDuration();
}

}  // namespace tidings
