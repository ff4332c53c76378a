#include "broker/api/delivery_wire.h"

#include "absl/strings/str_cat.h"
#include "broker/rules/pubsub.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/wire_format_lite.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedOutputStream;

static_assert(int{pubsub::PullResponse::kReceivedMessagesFieldNumber} ==
              int{pubsub::StreamingPullResponse::kReceivedMessagesFieldNumber});

// Every field here has a one-byte tag.
size_t FieldSize(size_t length) { return 1 + WireFormatLite::LengthDelimitedSize(length); }

void StartField(int number, size_t length, CodedOutputStream& out) {
  out.WriteTag(WireFormatLite::MakeTag(number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED));
  out.WriteVarint32(length);
}

void WriteField(int number, absl::string_view value, CodedOutputStream& out) {
  StartField(number, value.size(), out);
  out.WriteRaw(value.data(), static_cast<int>(value.size()));
}

// A PubsubMessage, as encoded parts.
struct MessageParts {
  absl::string_view stored;
  absl::string_view id;
  absl::string_view time;

  size_t length() const { return stored.size() + FieldSize(id.size()) + FieldSize(time.size()); }
};

void WriteMessage(int number, const MessageParts& message, CodedOutputStream& out) {
  StartField(number, message.length(), out);
  out.WriteRaw(message.stored.data(), static_cast<int>(message.stored.size()));
  WriteField(pubsub::PubsubMessage::kMessageIdFieldNumber, message.id, out);
  WriteField(pubsub::PubsubMessage::kPublishTimeFieldNumber, message.time, out);
}

void WriteReceivedMessage(absl::string_view ack_id, const MessageParts& message, uint32_t attempt,
                          CodedOutputStream& out) {
  const size_t attempt_size = attempt == 0 ? 0 : 1 + WireFormatLite::UInt32Size(attempt);
  StartField(pubsub::PullResponse::kReceivedMessagesFieldNumber,
             FieldSize(ack_id.size()) + FieldSize(message.length()) + attempt_size, out);
  WriteField(pubsub::ReceivedMessage::kAckIdFieldNumber, ack_id, out);
  WriteMessage(pubsub::ReceivedMessage::kMessageFieldNumber, message, out);
  if (attempt > 0) {
    WireFormatLite::WriteUInt32(pubsub::ReceivedMessage::kDeliveryAttemptFieldNumber, attempt,
                                &out);
  }
}

}  // namespace

std::string EncodeReceivedMessages(uint64_t cluster_id, CursorId subscription,
                                   const std::vector<Leased>& messages) {
  size_t most = 0;
  for (const Leased& leased : messages) {
    most += leased.total.bytes + leased.total.messages * kDeliveryOverheadBytes;
  }
  std::string response;
  response.reserve(most);
  {
    google::protobuf::io::StringOutputStream stream(&response);
    CodedOutputStream out(&stream);
    AckIdCodec codec(cluster_id);
    const Record* timed = nullptr;
    std::string time;
    for (const Leased& leased : messages) {
      for (const Leased::Run& run : leased.runs) {
        leased.ForEachIn(run, [&](const Record& record, const DeliveryRef& delivery) {
          if (std::exchange(timed, &record) != &record) {
            ToProto(record.publish_time()).SerializeToString(&time);
          }
          const absl::AlphaNum id(leased.first_message_id + delivery.offset * kMessageIdStep);
          WriteReceivedMessage(codec.Encode({subscription, leased.partition, delivery}),
                               {record.Message(delivery.offset), id.Piece(), time}, run.attempt,
                               out);
        });
      }
    }
  }
  return response;
}

std::string EncodePeekedMessage(const Leased& part, const Record& record, Offset offset) {
  const std::string time = ToProto(record.publish_time()).SerializeAsString();
  const absl::AlphaNum id(part.first_message_id + offset * kMessageIdStep);
  std::string field;
  {
    google::protobuf::io::StringOutputStream stream(&field);
    CodedOutputStream out(&stream);
    WriteMessage(v1::PeekResponse::kMessagesFieldNumber, {record.Message(offset), id.Piece(), time},
                 out);
  }
  return field;
}

}  // namespace tidings
