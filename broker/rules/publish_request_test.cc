#include "broker/rules/publish_request.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <random>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "broker/rules/names.h"
#include "broker/rules/pubsub.h"
#include "broker/rules/test_support.h"
#include "google/protobuf/stubs/logging.h"
#include "google/protobuf/unknown_field_set.h"

namespace tidings {
namespace {

using google::protobuf::util::MessageDifferencer;

constexpr char kTopic[] = "projects/p/topics/orders";

std::string Field(int number, const std::string& value) {
  google::protobuf::UnknownFieldSet fields;
  fields.AddLengthDelimited(number, value);
  std::string wire;
  fields.SerializeToString(&wire);
  return wire;
}

std::string Data(const std::string& data) { return Field(1, data); }
std::string OrderingKey(const std::string& key) { return Field(5, key); }
std::string Attribute(const std::string& key, const std::string& value) {
  return Field(2, Field(1, key) + Field(2, value));
}

std::string Request(std::initializer_list<std::string> messages) {
  std::string wire = Field(1, kTopic);
  for (const std::string& message : messages) wire += Field(2, message);
  return wire;
}

absl::Status Check(std::initializer_list<std::string> messages) {
  return ReadPublishRequest(Request(messages)).status();
}

TEST(PublishRequest, PlainMessagesAreNotCopied) {
  const std::string first = Data("one") + Attribute("k", "") + OrderingKey("key");
  const std::string second = OrderingKey("key") + Data(std::string(200, '\xff'));
  const std::string wire = Request({first, second});

  const auto batch = ReadPublishRequest(wire);

  ASSERT_TRUE(Passes(batch));
  EXPECT_EQ(batch->topic, kTopic);
  EXPECT_EQ(batch->ordering_key, "key");
  ASSERT_EQ(batch->messages.size(), 2);
  EXPECT_EQ(batch->messages[0], first);
  EXPECT_EQ(batch->messages[1], second);
  EXPECT_EQ(batch->messages[1].data(), wire.data() + wire.find(second));
  EXPECT_TRUE(batch->rewritten.empty());
}

TEST(PublishRequest, RepublishedMessageLosesItsIdAndTime) {
  const std::string wire = Request({Data("x") + Field(3, "17") + Field(4, "\x08\x01")});

  EXPECT_EQ(ReadPublishRequest(wire)->messages.at(0), Data("x"));
}

TEST(PublishRequest, HasOneTo1000Messages) {
  std::string wire = Request({});
  EXPECT_TRUE(Fails(ReadPublishRequest(wire), "the number of messages is 0"));

  for (int i = 0; i < 1000; ++i) wire += Field(2, Data("x"));
  EXPECT_TRUE(Passes(ReadPublishRequest(wire)));
  EXPECT_TRUE(Fails(ReadPublishRequest(wire + Field(2, Data("x"))), "messages is 1001"));
}

TEST(PublishRequest, HasAtMostTenMillionBytes) {
  std::string data(9'000'000, 'x');
  data.resize(data.size() + 10'000'000 - Request({Data(data)}).size());

  EXPECT_TRUE(Passes(Check({Data(data)})));
  EXPECT_TRUE(Fails(Check({Data(data + "x")}), "size is 10000001"));
}

TEST(PublishRequest, MessageHasDataOrAnAttribute) {
  EXPECT_TRUE(Passes(Check({Attribute("k", "")})));
  EXPECT_TRUE(Fails(Check({Data("x"), Data("")}), "messages[1] is empty"));
  EXPECT_TRUE(Fails(Check({OrderingKey("key")}), "messages[0] is empty"));
}

TEST(PublishRequest, MessageHasAtMost100Attributes) {
  std::string attributes;
  for (int i = 0; i < 100; ++i) attributes += Attribute(absl::StrCat("k", i), "v");

  EXPECT_TRUE(Passes(Check({attributes})));
  EXPECT_TRUE(Fails(Check({attributes + Attribute("more", "v")}), "attributes is 101"));
}

TEST(PublishRequest, KeysAndValuesAreBounded) {
  const std::string key(256, 'k');
  const std::string value(1024, 'v');

  EXPECT_TRUE(Passes(Check({Attribute(key, value) + OrderingKey(value)})));
  EXPECT_TRUE(Fails(Check({Attribute("", "v")}), "a key in messages[0].attributes is empty"));
  EXPECT_TRUE(Fails(Check({Attribute(key + "k", "v")}), "at most 256 bytes"));
  EXPECT_TRUE(Fails(Check({Attribute("k", value + "v")}), R"(messages[0].attributes["k"] is)"));
  EXPECT_TRUE(Fails(Check({Data("x") + OrderingKey(value + "v")}), "messages[0].ordering_key"));
}

TEST(PublishRequest, OnlyGooglesClientsMayUseTheGoogPrefix) {
  EXPECT_TRUE(Passes(Check({Attribute("googclient_traceparent", "00")})));
  EXPECT_TRUE(Fails(Check({Attribute("GOOGle", "v")}), "must not start with"));
}

TEST(PublishRequest, TextIsUtf8) {
  // A stray byte, a cut character, an overlong one, a surrogate, and one beyond Unicode.
  for (const char* bad : {"\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_TRUE(Fails(Check({Attribute(bad, "v")}), "UTF-8"));
    EXPECT_TRUE(Fails(Check({Attribute("k", bad)}), "UTF-8"));
    EXPECT_TRUE(Fails(Check({Data("x") + OrderingKey(bad)}), "UTF-8"));
    const std::string topic = absl::StrCat("projects/", bad, "/topics/orders");
    EXPECT_TRUE(Fails(ReadPublishRequest(Request({Data("x")}) + Field(1, topic)), "UTF-8"));
  }
}

TEST(PublishRequest, MessagesShareOneOrderingKey) {
  EXPECT_TRUE(Fails(Check({Data("x") + OrderingKey("a"), Data("x")}),
                    R"(messages[1].ordering_key is "")", absl::StatusCode::kFailedPrecondition));
}

TEST(PublishRequest, BrokenEncodingIsRefused) {
  const std::string wire = Request({Data("payload")});

  EXPECT_TRUE(Fails(ReadPublishRequest(wire.substr(0, wire.size() - 1)), "not valid protobuf"));
  EXPECT_TRUE(Fails(Check({Data("x"), "\x0a\x05x"}), "messages[1] is not valid protobuf"));
  EXPECT_TRUE(Fails(Check({Data("x") + std::string(1'000'000, '\x33')}), "not valid protobuf"));
}

// Makes requests that are mostly valid, in the odd encodings that protobuf allows, and damages
// some.
class RandomRequests {
 public:
  explicit RandomRequests(unsigned seed) : random_(seed) {}

  std::string Next() {
    const std::string key = OneIn(2) ? "" : Text();
    std::string wire = Noise() + OddField(1, kTopic);
    for (size_t i = Below(4); i > 0; --i) wire += OddField(2, Message(key)) + Noise();
    while (OneIn(3)) wire[Below(wire.size())] = static_cast<char>(Below(256));
    if (OneIn(20)) wire.resize(Below(wire.size()));
    return wire;
  }

 private:
  size_t Below(size_t bound) { return random_() % bound; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }
  std::string OneOf(std::initializer_list<std::string> choices) {
    return choices.begin()[Below(choices.size())];
  }

  std::string Text() {
    if (OneIn(30)) return OneOf({"", "google", "\xff", "\xed\xa0\x80"});
    return OneOf({"a", "b", "googclient_x", "größe", "\xf0\x9f\x93\xa8", std::string(130, 'x')});
  }

  // Mostly nothing, else a field that is unknown or has the wrong wire type.
  std::string Noise() {
    if (!OneIn(12)) return "";
    return OneOf({"\x08\x01", "\x10\xff\x01", "\x2d....", "\x49........", "\x33\x08\x01\x34",
                  Field(1000, "new")});
  }

  // A field whose one-byte tag or length is sometimes padded.
  std::string OddField(int number, const std::string& value) {
    std::string wire = Field(number, value);
    if (const size_t at = Below(40); at == 0 || (at == 1 && value.size() < 128)) {
      wire[at] = static_cast<char>(wire[at] | 0x80);
      wire.insert(at + 1, 1, '\0');
    }
    return wire;
  }

  std::string Entry() {
    const std::string key = OddField(1, Text());
    const std::string value = OneIn(8) ? "" : OddField(2, Text());
    return (OneIn(8) ? value + key : key + value) + (OneIn(20) ? OddField(2, Text()) : Noise());
  }

  std::string Message(const std::string& key) {
    std::string wire = Noise();
    for (size_t i = Below(3); i > 0; --i) wire += OddField(2, Entry());
    if (!OneIn(8)) wire += OddField(1, Text());
    if (OneIn(10)) wire += OddField(1, Text());
    if (OneIn(10)) wire += OddField(3, "17") + OddField(4, "\x08\x01");
    if (OneIn(20)) wire += OddField(5, Text());
    if (!key.empty() || OneIn(4)) wire += OddField(5, key);
    return wire;
  }

  std::mt19937 random_;
};

// What a subscriber should get, by protobuf's own parser.
std::optional<pubsub::PublishRequest> ParseAndStrip(const std::string& wire) {
  pubsub::PublishRequest request;
  if (!request.ParseFromString(wire)) return std::nullopt;
  request.DiscardUnknownFields();
  for (pubsub::PubsubMessage& message : *request.mutable_messages()) {
    message.clear_message_id();
    message.clear_publish_time();
  }
  return request;
}

// The rules that small requests can break, stated plainly.
bool IsValid(const pubsub::PublishRequest& request) {
  for (const pubsub::PubsubMessage& message : request.messages()) {
    if (message.data().empty() && message.attributes().empty()) return false;
    if (message.ordering_key() != request.messages(0).ordering_key()) return false;
    for (const auto& [key, value] : message.attributes()) {
      if (key.empty() || key.size() > 256) return false;
      if (absl::AsciiStrToLower(key).starts_with("goog") && !key.starts_with("googclient_")) {
        return false;
      }
    }
  }
  return !request.messages().empty() && CheckName(ResourceKind::kTopic, "", request.topic()).ok();
}

void ExpectOnlyPublishersFields(const pubsub::PubsubMessage& message) {
  EXPECT_TRUE(message.message_id().empty());
  EXPECT_FALSE(message.has_publish_time());
  EXPECT_TRUE(message.GetReflection()->GetUnknownFields(message).empty());
}

// Protobuf also refuses faults inside fields that are stripped, so it may refuse what we accept.
// Run with --gtest_random_seed=N for other requests.
TEST(PublishRequest, AgreesWithProtobufsParser) {
  constexpr int kRounds = 30'000;
  const google::protobuf::LogSilencer quiet;
  const int seed = GTEST_FLAG_GET(random_seed);
  RandomRequests requests(seed);
  int accepted = 0;
  int rewritten = 0;

  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    const std::string wire = requests.Next();
    SCOPED_TRACE(absl::StrCat("seed ", seed, ", request ", absl::BytesToHexString(wire)));
    const std::optional<pubsub::PublishRequest> expected = ParseAndStrip(wire);

    const auto batch = ReadPublishRequest(wire);

    if (expected) {
      ASSERT_EQ(batch.ok(), IsValid(*expected)) << batch.status();
    }
    if (!batch.ok()) continue;
    pubsub::PublishRequest actual;
    actual.set_topic(std::string(batch->topic));
    for (const absl::string_view encoded : batch->messages) {
      pubsub::PubsubMessage& message = *actual.add_messages();
      ASSERT_TRUE(message.ParseFromString(std::string(encoded)));
      ExpectOnlyPublishersFields(message);
      EXPECT_EQ(message.ordering_key(), batch->ordering_key);
    }
    EXPECT_TRUE(IsValid(actual));
    EXPECT_TRUE(!expected || MessageDifferencer::Equals(actual, *expected));
    ++accepted;
    rewritten += batch->rewritten.empty() ? 0 : 1;
  }

  // Each outcome was tried often.
  EXPECT_GT(std::min({rewritten, accepted - rewritten, kRounds - accepted}), kRounds / 20);
}

}  // namespace
}  // namespace tidings
