// The input is an encoded PublishRequest. Our reading of it is held against protobuf's.

#include <string>

#include "absl/strings/match.h"
#include "broker/filter/field_reader.h"
#include "broker/rules/publish_request.h"
#include "broker/rules/pubsub.h"
#include "fuzz/fuzz_target.h"
#include "google/protobuf/empty.pb.h"
#include "google/protobuf/util/message_differencer.h"

namespace tidings {
namespace {

void CompareFields(const std::string& wire, absl::string_view input) {
  google::protobuf::Empty message;
  const bool is_valid = message.ParseFromString(wire);
  const auto& expected = message.GetReflection()->GetUnknownFields(message);
  FieldReader fields(input);
  for (int i = 0; is_valid && i < expected.field_count(); ++i) {
    const google::protobuf::UnknownField& field = expected.field(i);
    if (field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) continue;
    CHECK(fields.Next());
    CHECK(fields.number() == static_cast<uint32_t>(field.number()));
    CHECK(fields.value() == field.length_delimited());
  }
  while (fields.Next()) CHECK(!is_valid && fields.value().end() <= input.end());
  if (is_valid) CHECK(!fields.malformed());
}

}  // namespace

void Fuzz(absl::string_view input) {
  const std::string wire(input);
  CompareFields(wire, input);

  pubsub::PublishRequest expected;
  const bool is_valid = expected.ParseFromString(wire);
  const absl::StatusOr<PublishBatch> batch = ReadPublishRequest(input);
  if (!batch.ok()) {
    return CHECK(!is_valid ||
                 !absl::EndsWith(batch.status().message(), "google/pubsub/v1/pubsub.proto says"));
  }
  if (is_valid) {
    CHECK(batch->topic == expected.topic());
    CHECK(std::ssize(batch->messages) == expected.messages_size());
  }
  // A flaw in a field that we drop does no harm, but subscribers must be able to read all we keep.
  for (int i = 0; i < std::ssize(batch->messages); ++i) {
    pubsub::PubsubMessage kept;
    CHECK(kept.ParseFromString(std::string(batch->messages[i])));
    CHECK(kept.ordering_key() == batch->ordering_key);
    if (!is_valid) continue;
    pubsub::PubsubMessage& sent = *expected.mutable_messages(i);
    sent.clear_message_id();
    sent.clear_publish_time();
    sent.DiscardUnknownFields();
    CHECK(google::protobuf::util::MessageDifferencer::Equals(kept, sent));
  }
}

}  // namespace tidings
