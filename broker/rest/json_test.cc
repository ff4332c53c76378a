#include <gtest/gtest.h>

#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "broker/rest/field_text.h"
#include "broker/rest/json_reader.h"
#include "broker/rest/json_writer.h"
#include "broker/rest/test_support.h"
#include "broker/rules/test_support.h"
#include "google/protobuf/util/json_util.h"

namespace tidings {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::util::MessageDifferencer;
using pubsub::PublishRequest;
using pubsub::Subscription;

template <typename Type>
absl::StatusOr<Type> Read(const std::string& json) {
  Type message;
  if (absl::Status status = ReadJsonInto(json, message); !status.ok()) return status;
  return message;
}

TEST(JsonReader, EmptyBodyAndNullsSetNothing) {
  EXPECT_TRUE(Gives(Read<Subscription>(" \n"), ""));
  EXPECT_TRUE(Gives(Read<Subscription>(R"({"pushConfig": null, "labels": {"a": null}, "tags": {},
                                           "messageTransforms": null, "topic": null})"),
                    ""));
}

TEST(JsonReader, ScalarsComeWithQuotesOrWithout) {
  EXPECT_TRUE(
      Gives(Read<Subscription>(R"({"ack_deadline_seconds": 2e1, "detached": "true", "state": 2,
        "cloudStorageConfig": {"maxBytes": "9007199254740993", "maxMessages": 9007199254740993}})"),
            R"(ack_deadline_seconds: 20 detached: true state: RESOURCE_ERROR
         cloud_storage_config { max_bytes: 9007199254740993 max_messages: 9007199254740993 })"));
}

TEST(JsonReader, WordsAreNotBase64ButWrappedLinesAre) {
  EXPECT_TRUE(Fails(Read<pubsub::PubsubMessage>(R"({"data": "hello world"})"), "must be base64"));
  EXPECT_TRUE(
      Gives(Read<pubsub::PubsubMessage>(R"({"data": "aGVs\nbG8=\n"})"), R"(data: "hello")"));
}

TEST(JsonReader, Base64ComesInBothAlphabetsAndWithoutPadding) {
  for (const char* text : {"+/8=", "+/8", "-_8=", "-_8", "+\\/8\\u003d"}) {
    EXPECT_TRUE(Gives(Read<pubsub::PubsubMessage>(absl::StrCat(R"({"data": ")", text, "\"}")),
                      R"(data: "\xfb\xff")"));
  }
}

TEST(JsonReader, TimesKeepTheirNanoseconds) {
  EXPECT_TRUE(Gives(Read<pubsub::RetryPolicy>(R"({"minimumBackoff": "-1.000000001s"})"),
                    "minimum_backoff { seconds: -1 nanos: -1 }"));
  EXPECT_TRUE(Gives(Read<pubsub::SeekRequest>(R"({"time": "1970-01-01T01:00:00.000000001+01:00"})"),
                    "time { nanos: 1 }"));
}

TEST(JsonReader, ErrorNamesThePlaceTheValueAndTheRule) {
  const std::pair<const char*, const char*> cases[] = {
      {"[]", "the request's body is a list; it must be an object"},
      {"{} {}", "not valid JSON"},
      {"{\"topic\": \"\xff\"}", "not valid JSON"},
      {R"({"topik": ""})", R"(body has the unknown field "topik"; the fields of Subscription are)"},
      {R"({"topic": 1})", "topic is 1; it must be a string"},
      {R"({"labels": {"a": true}})", R"(labels["a"] is true; it must be a string)"},
      {R"({"labels": []})", "labels is a list; it must be an object"},
      {R"({"messageTransforms": {}})", "messageTransforms is an object; it must be a list"},
      {R"({"messageTransforms": [{}, null]})", "messageTransforms[1] is null"},
      {R"({"ackDeadlineSeconds": 1.5})", "it must be a whole number of 32 bits"},
      {R"({"ackDeadlineSeconds": 2147483648})", "it must be a whole number of 32 bits"},
      {R"({"detached": 1})", "detached is 1; it must be true or false"},
      {R"({"state": "ON"})", "one of STATE_UNSPECIFIED, ACTIVE"},
      {R"({"expirationPolicy": {"ttl": "1h1s"}})", R"(expirationPolicy.ttl is "1h1s"; it must be)"},
      {R"({"expirationPolicy": {"ttl": 60}})", "a number of seconds, such as"},
      {R"({"expirationPolicy": {"ttl": "315576000001s"}})", "a number of seconds"},
      {R"({"pushConfig": {"noWrapper": {}, "pubsubWrapper": {}}})", "and so is noWrapper"},
  };
  for (const auto& [json, words] : cases) EXPECT_TRUE(Fails(Read<Subscription>(json), words));
  EXPECT_TRUE(Fails(Read<pubsub::SeekRequest>(R"({"time": "infinite-future"})"), "RFC 3339"));
}

TEST(JsonReader, ExportToAnotherTopicIsRefusedByName) {
  EXPECT_TRUE(Passes(Read<Subscription>(R"({"pubsubExportConfig": {}})")));
  EXPECT_TRUE(Fails(Read<Subscription>(R"({"pubsubExportConfig": {"topic": "t"}})"),
                    "pubsubExportConfig", absl::StatusCode::kUnimplemented));
}

TEST(JsonReader, DepthAndWidthAreLimited) {
  const auto nested = [](int depth) {
    return Read<PublishRequest>(std::string(depth, '[') + "1" + std::string(depth, ']'));
  };
  EXPECT_TRUE(Fails(nested(kMaxJsonDepth), "it must be an object"));
  EXPECT_TRUE(Fails(nested(kMaxJsonDepth + 1), "nested more than 32 deep"));

  std::string ids = R"("")";
  for (int i = 2; i < kMaxJsonValues; ++i) ids += R"(,"")";
  EXPECT_TRUE(Passes(Read<pubsub::AcknowledgeRequest>(R"({"ackIds": [)" + ids + "]}")));
  EXPECT_TRUE(Fails(Read<pubsub::AcknowledgeRequest>(R"({"ackIds": ["",)" + ids + "]}"), "values"));

  std::string mask;
  for (int i = 0; i <= 100; ++i) mask += "a,";
  EXPECT_TRUE(Fails(Read<pubsub::UpdateTopicRequest>(R"({"updateMask": ")" + mask + "\"}"),
                    "at most 100 paths"));
}

// Sets random fields, to values that JSON has to escape or to quote.
class RandomMessages {
 public:
  void Fill(Message& message) {
    const Descriptor& type = *message.GetDescriptor();
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      for (unsigned count = random_() % 3; count > 0; --count) {
        if (!IsWrittenAsText(field)) {
          Fill(field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                   : *reflection.MutableMessage(&message, &field));
        } else {
          std::string wire;
          WireWriter out(wire);
          if (!AddFromText(field, TextFor(field), out).ok()) unreadable.insert(field.full_name());
          EXPECT_TRUE(message.MergeFromString(wire));
        }
      }
    }
  }

  std::set<std::string> unreadable;

 private:
  std::string Pick(std::initializer_list<std::string> texts) {
    return texts.begin()[random_() % texts.size()];
  }

  std::string TextFor(const FieldDescriptor& field) {
    if (const Descriptor* type = field.message_type()) {
      if (type->name() == "Duration") return Pick({"0s", "600s", "0.25s"});
      if (type->name() == "FieldMask") return "labels,retryPolicy.minimumBackoff";
      return Pick({"1970-01-01T00:00:00Z", "2030-01-31T12:00:00.000001Z"});
    }
    switch (field.type()) {
      case FieldDescriptor::TYPE_STRING:
        return Pick({"", "plain", "\"\\/<", std::string("\0\n\x1f\x7f", 4), "é\u2028🎉"});
      case FieldDescriptor::TYPE_BYTES:
        return Pick({"", "AA==", "+/8=", "YWJj"});
      case FieldDescriptor::TYPE_BOOL:
        return Pick({"true", "false"});
      default:
        return Pick({"0", "1", "-2147483648"});
    }
  }

  std::mt19937 random_{1};
};

// As a message is after a journey, with one entry for each key of a map.
void Settle(Message& message) { message.ParseFromString(message.SerializeAsString()); }

TEST(JsonReader, ReadsWhatProtobufWritesForEveryRequest) {
  RandomMessages random;
  for (const auto& [name, handler] : EveryMethod()) {
    for (int i = 0; i < 30; ++i) {
      const auto sent = NewMessage(MethodNamed(name).input_type());
      random.Fill(*sent);
      Settle(*sent);
      const std::string json = *ToJson(*sent, i % 2 ? EnumStyle::kNames : EnumStyle::kNumbers);
      const auto read = NewMessage(sent->GetDescriptor());

      ASSERT_TRUE(Passes(ReadJsonInto(json, *read))) << json;

      Settle(*read);
      ASSERT_TRUE(MessageDifferencer::Equals(*sent, *read)) << json;
    }
  }
  EXPECT_EQ(random.unreadable,
            std::set<std::string>{"google.pubsub.v1.AIInference.UnstructuredInference.parameters"});
}

TEST(JsonWriter, ProtobufReadsEveryFieldOfAPullBack) {
  RandomMessages random;
  for (int i = 0; i < 300; ++i) {
    pubsub::PullResponse written;
    random.Fill(written);
    Settle(written);
    const std::string json = *ToJson(written, EnumStyle::kNames);
    pubsub::PullResponse read;
    pubsub::PullResponse strictly_read;

    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, &read).ok()) << json;
    ASSERT_TRUE(MessageDifferencer::Equals(written, read)) << json;
    ASSERT_TRUE(Passes(ReadJsonInto(json, strictly_read))) << json;
  }

  EXPECT_EQ(*ToJson(pubsub::PullResponse(), EnumStyle::kNames), "{}");
}

}  // namespace
}  // namespace tidings
