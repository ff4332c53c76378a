#include "broker/rest/json_writer.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "broker/rules/pubsub.h"
#include "common/status_proto.h"
#include "google/protobuf/stubs/common.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/util/time_util.h"
#include "google/rpc/error_details.pb.h"

namespace tidings {
namespace {

namespace util = google::protobuf::util;

// `text` must be UTF-8.
void AppendString(absl::string_view text, std::string& json) {
  json += '"';
  const char* plain = text.begin();
  for (const char& c : text) {
    if (c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ') continue;
    json.append(plain, &c);
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else {
      absl::StrAppend(&json, "\\u", absl::Hex(c, absl::kZeroPad4));
    }
    plain = &c + 1;
  }
  json.append(plain, text.end());
  json += '"';
}

// Starts a member or an item. `start` is JSON, such as "data": with its quotes.
void Next(absl::string_view start, std::string& json) {
  if (json.back() != '{' && json.back() != '[') json += ',';
  json.append(start.data(), start.size());
}

void AddString(absl::string_view start, absl::string_view text, std::string& json) {
  if (text.empty()) return;
  Next(start, json);
  AppendString(text, json);
}

// Protobuf's own writer takes several times as long as the rest of a pull.
class PullWriter {
 public:
  std::string Write(const pubsub::PullResponse& response) && {
    if (response.received_messages().empty()) return "{}";
    json_.reserve(response.ByteSizeLong() * 4 / 3 + response.received_messages_size() * 128);
    json_ += R"({"receivedMessages":[)";
    for (const pubsub::ReceivedMessage& received : response.received_messages()) {
      Next("{", json_);
      AddString(R"("ackId":)", received.ack_id(), json_);
      if (received.has_message()) Add(received.message());
      if (received.delivery_attempt() != 0) {
        Next(absl::StrCat(R"("deliveryAttempt":)", received.delivery_attempt()), json_);
      }
      json_ += '}';
    }
    json_ += "]}";
    return std::move(json_);
  }

 private:
  void Add(const pubsub::PubsubMessage& message) {
    Next(R"("message":{)", json_);
    if (!message.data().empty()) {
      absl::Base64Escape(message.data(), &base64_);
      absl::StrAppend(&json_, R"("data":")", base64_, "\"");
    }
    if (!message.attributes().empty()) {
      Next(R"("attributes":{)", json_);
      for (const auto& [key, value] : message.attributes()) {
        Next("", json_);
        AppendString(key, json_);
        json_ += ':';
        AppendString(value, json_);
      }
      json_ += '}';
    }
    AddString(R"("messageId":)", message.message_id(), json_);
    if (message.has_publish_time()) {
      AddString(R"("publishTime":)", Format(message.publish_time()), json_);
    }
    AddString(R"("orderingKey":)", message.ordering_key(), json_);
    json_ += '}';
  }

  // The messages of one publish share their time.
  const std::string& Format(const google::protobuf::Timestamp& time) {
    if (time_text_.empty() || time != time_) time_text_ = util::TimeUtil::ToString(time_ = time);
    return time_text_;
  }

  std::string json_;
  std::string base64_;
  google::protobuf::Timestamp time_;
  std::string time_text_;
};

}  // namespace

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, EnumStyle enums) {
  if (const auto* pull = google::protobuf::DynamicCastToGenerated<pubsub::PullResponse>(&message)) {
    return PullWriter().Write(*pull);
  }
  util::JsonPrintOptions options;
  options.always_print_enums_as_ints = enums == EnumStyle::kNumbers;
  std::string json;
  const util::Status status = util::MessageToJsonString(message, &json, options);
  if (status.ok()) return json;
  return absl::InternalError(
      absl::StrCat("cannot write a ", message.GetTypeName(), " as JSON: ", status.ToString()));
}

std::string ErrorJson(const absl::Status& status, int http_status) {
  google::rpc::ErrorInfo::descriptor();  // Links in the types of the details.
  const google::rpc::Status proto = ToStatusProto(status);
  const bool is_text = google::protobuf::internal::IsStructurallyValidUTF8(proto.message());
  std::string json = absl::StrCat(R"({"error":{"code":)", http_status, R"(,"message":)");
  AppendString(is_text ? proto.message() : absl::CHexEscape(proto.message()), json);
  AddString(R"("status":)", absl::StatusCodeToString(status.code()), json);
  if (!proto.details().empty()) {
    Next(R"("details":[)", json);
    for (const google::protobuf::Any& detail : proto.details()) {
      if (const auto text = ToJson(detail, EnumStyle::kNames); text.ok()) Next(*text, json);
    }
    json += ']';
  }
  return json + "}}";
}

}  // namespace tidings
