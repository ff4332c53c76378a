#include "broker/rules/publish_request.h"

#include <cstddef>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "broker/filter/field_reader.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/names.h"
#include "broker/rules/pubsub.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/stubs/common.h"

namespace tidings {
namespace {

constexpr size_t kMaxRequestBytes = 10'000'000;
constexpr size_t kMaxMessages = 1000;
constexpr size_t kMaxAttributes = 100;
constexpr size_t kMaxAttributeKeyBytes = 256;
constexpr size_t kMaxAttributeValueBytes = 1024;
constexpr size_t kMaxOrderingKeyBytes = 1024;
constexpr uint32_t kMapKeyFieldNumber = 1;
constexpr uint32_t kMapValueFieldNumber = 2;

// A field that may be absent. If it comes more than once, the last one counts.
using Field = std::optional<absl::string_view>;

struct Attribute {
  Field key;
  Field value;
};

// The fields of a PubsubMessage that a publisher decides.
struct MessageFields {
  Field data;
  std::vector<Attribute> attributes;  // Only the first kMaxAttributes.
  size_t attribute_count = 0;
  Field ordering_key;
};

absl::string_view ValueOf(const Field& field) { return field.value_or(absl::string_view()); }

bool IsUtf8(absl::string_view text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(),
                                                             static_cast<int>(text.size()));
}

absl::Status Malformed(absl::string_view what) {
  return BadField(what, "not valid protobuf", "encode it as google/pubsub/v1/pubsub.proto says");
}

// False if the entry is malformed.
bool ParseAttribute(absl::string_view wire, Attribute& attribute) {
  FieldReader fields(wire);
  while (fields.Next()) {
    if (fields.number() == kMapKeyFieldNumber) attribute.key = fields.value();
    if (fields.number() == kMapValueFieldNumber) attribute.value = fields.value();
  }
  return !fields.malformed();
}

// False if the message is malformed. Reuses the memory of `message`.
bool ParseMessage(absl::string_view wire, MessageFields& message) {
  message.data.reset();
  message.attributes.clear();
  message.attribute_count = 0;
  message.ordering_key.reset();
  FieldReader fields(wire);
  while (fields.Next()) {
    if (fields.number() == pubsub::PubsubMessage::kDataFieldNumber) {
      message.data = fields.value();
    } else if (fields.number() == pubsub::PubsubMessage::kOrderingKeyFieldNumber) {
      message.ordering_key = fields.value();
    } else if (fields.number() == pubsub::PubsubMessage::kAttributesFieldNumber &&
               ++message.attribute_count <= kMaxAttributes &&
               !ParseAttribute(fields.value(), message.attributes.emplace_back())) {
      return false;
    }
  }
  return !fields.malformed();
}

std::string MessagePath(size_t index) { return absl::StrCat("messages[", index, "]"); }

bool IsText(absl::string_view text, size_t max_bytes) {
  return text.empty() || (text.size() <= max_bytes && IsUtf8(text));
}

absl::Status BadText(absl::string_view field, absl::string_view text, size_t max_bytes) {
  return BadField(field, Quote(text),
                  absl::StrCat("it must be UTF-8 text of at most ", max_bytes, " bytes"));
}

absl::Status CheckAttribute(size_t index, absl::string_view key, absl::string_view value) {
  const auto key_path = [&] {
    return absl::StrCat("a key in ", MessagePath(index), ".attributes");
  };
  if (key.empty()) return BadField(key_path(), "empty", "it must have 1 to 256 bytes");
  if (!IsText(key, kMaxAttributeKeyBytes)) return BadText(key_path(), key, kMaxAttributeKeyBytes);
  // Google's clients carry trace context in googclient_ attributes.
  if (absl::StartsWithIgnoreCase(key, "goog") && !absl::StartsWith(key, "googclient_")) {
    return BadField(key_path(), Quote(key), "it must not start with \"goog\"");
  }
  if (!IsText(value, kMaxAttributeValueBytes)) {
    return BadText(absl::StrCat(MessagePath(index), ".attributes[", Quote(key), "]"), value,
                   kMaxAttributeValueBytes);
  }
  return absl::OkStatus();
}

absl::Status CheckMessage(size_t index, const MessageFields& message) {
  if (ValueOf(message.data).empty() && message.attribute_count == 0) {
    return BadField(MessagePath(index), "empty", "it must have data or at least one attribute");
  }
  if (message.attribute_count > kMaxAttributes) {
    return BadField(absl::StrCat("the number of ", MessagePath(index), ".attributes"),
                    message.attribute_count, "it must be at most 100");
  }
  for (const Attribute& attribute : message.attributes) {
    RETURN_IF_ERROR(CheckAttribute(index, ValueOf(attribute.key), ValueOf(attribute.value)));
  }
  if (!IsText(ValueOf(message.ordering_key), kMaxOrderingKeyBytes)) {
    return BadText(absl::StrCat(MessagePath(index), ".ordering_key"), *message.ordering_key,
                   kMaxOrderingKeyBytes);
  }
  return absl::OkStatus();
}

size_t EncodedBytes(size_t value_bytes) {
  return 1 + google::protobuf::io::CodedOutputStream::VarintSize64(value_bytes) + value_bytes;
}

size_t EncodedBytes(const Field& field) { return field ? EncodedBytes(field->size()) : 0; }

// An encoding of just this size has no room for another field, a repeated one or a padded number.
size_t EncodedBytes(const MessageFields& message) {
  size_t bytes = EncodedBytes(message.data) + EncodedBytes(message.ordering_key);
  for (const Attribute& attribute : message.attributes) {
    bytes += EncodedBytes(EncodedBytes(attribute.key) + EncodedBytes(attribute.value));
  }
  return bytes;
}

std::string Encode(const MessageFields& fields) {
  pubsub::PubsubMessage message;
  message.set_data(std::string(ValueOf(fields.data)));
  for (const Attribute& attribute : fields.attributes) {
    (*message.mutable_attributes())[std::string(ValueOf(attribute.key))] =
        std::string(ValueOf(attribute.value));
  }
  message.set_ordering_key(std::string(ValueOf(fields.ordering_key)));
  return message.SerializeAsString();
}

// Sets the topic, and the messages as they came.
absl::Status SplitRequest(absl::string_view wire, PublishBatch& batch) {
  size_t message_count = 0;
  FieldReader fields(wire);
  while (fields.Next()) {
    if (fields.number() == pubsub::PublishRequest::kTopicFieldNumber) {
      batch.topic = fields.value();
    } else if (fields.number() == pubsub::PublishRequest::kMessagesFieldNumber &&
               ++message_count <= kMaxMessages) {
      batch.messages.push_back(fields.value());
    }
  }
  if (fields.malformed()) return Malformed("the request");
  RETURN_IF_ERROR(CheckName(ResourceKind::kTopic, "topic", batch.topic));
  if (!IsUtf8(batch.topic)) return BadField("topic", Quote(batch.topic), "it must be UTF-8 text");
  if (message_count == 0 || message_count > kMaxMessages) {
    return BadField("the number of messages", message_count, "a request must have 1 to 1000");
  }
  return absl::OkStatus();
}

absl::Status MixedOrderingKeys(size_t index, absl::string_view key, absl::string_view first_key) {
  return absl::FailedPreconditionError(absl::StrCat(
      MessagePath(index), ".ordering_key is ", Quote(key), ", but that of messages[0] is ",
      Quote(first_key), "; publish each ordering key in a request of its own"));
}

}  // namespace

absl::StatusOr<PublishBatch> ReadPublishRequest(absl::string_view wire) {
  if (wire.size() > kMaxRequestBytes) {
    return BadField("the request's size", wire.size(),
                    "it must be at most 10000000 bytes, so send fewer or smaller messages");
  }
  PublishBatch batch;
  RETURN_IF_ERROR(SplitRequest(wire, batch));

  MessageFields message;
  for (size_t i = 0; i < batch.messages.size(); ++i) {
    if (!ParseMessage(batch.messages[i], message)) return Malformed(MessagePath(i));
    RETURN_IF_ERROR(CheckMessage(i, message));
    const absl::string_view key = ValueOf(message.ordering_key);
    if (i == 0) batch.ordering_key = key;
    if (key != batch.ordering_key) return MixedOrderingKeys(i, key, batch.ordering_key);
    if (batch.messages[i].size() != EncodedBytes(message)) {
      batch.messages[i] = batch.rewritten.emplace_front(Encode(message));
    }
  }
  return batch;
}

}  // namespace tidings
