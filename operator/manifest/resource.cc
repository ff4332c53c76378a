#include "operator/manifest/resource.h"

#include <google/protobuf/util/message_differencer.h>

#include "absl/strings/ascii.h"
#include "common/check.h"
#include "common/proto_time.h"

namespace tidings {
namespace {

std::vector<std::string> MutableFields(const pubsub::Topic&) {
  return {"labels", "message_retention_duration"};
}

std::vector<std::string> MutableFields(const pubsub::Subscription&) {
  return {"labels", "ack_deadline_seconds", "message_retention_duration", "retain_acked_messages",
          "expiration_policy"};
}

std::vector<std::string> MutableFields(const pubsub::Snapshot&) { return {"labels"}; }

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
        std::erase_if(fields, [&](const std::string& field) {
          return SameField(wanted, std::get<Message>(actual), field);
        });
        return fields;
      },
      desired);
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
