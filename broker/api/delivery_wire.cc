#include "broker/api/delivery_wire.h"

#include "absl/strings/str_cat.h"
#include "broker/rules/pubsub.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/wire_format_lite.h"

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

void WriteReceivedMessage(absl::string_view ack_id, absl::string_view stored,
                          absl::string_view message_id, absl::string_view time,
                          CodedOutputStream& out) {
  const size_t length = stored.size() + FieldSize(message_id.size()) + FieldSize(time.size());
  StartField(pubsub::PullResponse::kReceivedMessagesFieldNumber,
             FieldSize(ack_id.size()) + FieldSize(length), out);
  WriteField(pubsub::ReceivedMessage::kAckIdFieldNumber, ack_id, out);
  StartField(pubsub::ReceivedMessage::kMessageFieldNumber, length, out);
  out.WriteRaw(stored.data(), static_cast<int>(stored.size()));
  WriteField(pubsub::PubsubMessage::kMessageIdFieldNumber, message_id, out);
  WriteField(pubsub::PubsubMessage::kPublishTimeFieldNumber, time, out);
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
      leased.ForEach([&](const Record& record, const DeliveryRef& delivery) {
        if (std::exchange(timed, &record) != &record) {
          ToProto(record.publish_time()).SerializeToString(&time);
        }
        const absl::AlphaNum id(leased.first_message_id + delivery.offset * kMessageIdStep);
        WriteReceivedMessage(codec.Encode({subscription, leased.partition, delivery}),
                             record.Message(delivery.offset), id.Piece(), time, out);
      });
    }
  }
  return response;
}

absl::Status AckIdReader::Read(absl::string_view field, const AckIds& ids, int index,
                               DeliveryRefs& into) {
  const std::optional<AckId> id = codec_.Decode(ids[index]);
  if (!id) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, "[", index, "] is ", Quote(ids[index]),
                     "; it must be the ack_id of a message that this broker delivered"));
  }
  has_seen_later_subscription_ |= Raw(id->subscription) > subscription_.id();
  into.resize(subscription_.placement().shards_size());
  if (Raw(id->subscription) == subscription_.id() && id->partition < into.size()) {
    into[id->partition].push_back(id->delivery);
  }
  return absl::OkStatus();
}

absl::StatusOr<DeliveryRefs> AckIdReader::ReadAll(absl::string_view field, const AckIds& ids) {
  DeliveryRefs deliveries;
  for (int i = 0; i < ids.size(); ++i) RETURN_IF_ERROR(Read(field, ids, i, deliveries));
  return deliveries;
}

}  // namespace tidings
