// The settings of a subscription that decide how its messages are delivered.

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "broker/rules/subscription_rules.h"
#include "broker/rules/test_support.h"

namespace tidings {
namespace {

using Result = absl::StatusOr<pubsub::Subscription>;

constexpr absl::StatusCode kUnimplemented = absl::StatusCode::kUnimplemented;
constexpr char kEndpoint[] = "push_endpoint: 'https://example.com/push' ";
constexpr char kDeadLetterTopic[] = "dead_letter_topic: 'projects/q/topics/dead' ";

Result With(const std::string& fields) {
  return NewSubscription(FromText<pubsub::Subscription>(
      "name: 'projects/p/subscriptions/billing' topic: 'projects/p/topics/orders' " + fields));
}

Result WithPush(const std::string& fields) { return With("push_config {" + fields + "}"); }

Result WithEndpoint(const std::string& endpoint) {
  pubsub::PushConfig config;
  config.set_push_endpoint(endpoint);
  return WithPushConfig(*With(""), config);
}

Result Update(const Result& current, const std::string& path, const std::string& fields = "") {
  return UpdatedSubscription(
      *current, FromText<pubsub::UpdateSubscriptionRequest>(
                    "subscription {" + fields + "} update_mask {paths: '" + path + "'}"));
}

Result Modify(const Result& current, const std::string& config) {
  return WithPushConfig(*current, FromText<pubsub::PushConfig>(config));
}

// Whether `result` is a subscription with the defaults, except for exactly these `fields`.
testing::AssertionResult HasOnly(const Result& result, const std::string& fields) {
  pubsub::Subscription expected = *With("");
  expected.MergeFrom(FromText<pubsub::Subscription>(fields));
  return Gives(result, expected.DebugString());
}

std::string Version(const std::string& version) {
  return "attributes {key: 'x-goog-version' value: '" + version + "'} ";
}

std::string Push(const std::string& fields) {
  return absl::StrCat("push_config {", kEndpoint, fields, "} ");
}

TEST(DeliverySettings, FilterAndOrderingAreKeptAsGiven) {
  const std::string fields = "filter: ' attributes:a ' enable_message_ordering: true";

  EXPECT_TRUE(HasOnly(With(fields), fields));
  EXPECT_TRUE(HasOnly(Update(With(fields), "labels"), fields));
  EXPECT_TRUE(Fails(With("filter: 'attributes:a or attributes:b'"), "position 14"));
}

TEST(DeliverySettings, ExactlyOnceMakesTheDefaultAckDeadlineAMinute) {
  const std::string on = "enable_exactly_once_delivery: true ";

  EXPECT_TRUE(HasOnly(With(on), on + "ack_deadline_seconds: 60"));
  EXPECT_TRUE(HasOnly(With(on + "ack_deadline_seconds: 10"), on));
  EXPECT_TRUE(HasOnly(Update(With(""), "enable_exactly_once_delivery", on), on));
  EXPECT_TRUE(Fails(With(on + "ack_deadline_seconds: 9"), "default of 60"));
}

TEST(DeliverySettings, ExactlyOnceAndPushExcludeEachOther) {
  const std::string field = "enable_exactly_once_delivery";

  EXPECT_TRUE(Fails(With(Push("") + field + ": true"), field));
  EXPECT_TRUE(Fails(Update(With(Push("")), field, field + ": true"), field));
  EXPECT_TRUE(Fails(Modify(With(field + ": true"), kEndpoint), field));
}

TEST(RetryPolicy, BackoffsDefaultOneByOne) {
  EXPECT_TRUE(
      HasOnly(With("retry_policy {}"),
              "retry_policy {minimum_backoff {seconds: 10} maximum_backoff {seconds: 600}}"));
  EXPECT_TRUE(HasOnly(With("retry_policy {minimum_backoff {}}"),
                      "retry_policy {minimum_backoff {} maximum_backoff {seconds: 600}}"));
  EXPECT_TRUE(HasOnly(Update(With("retry_policy {}"), "retry_policy"), ""));
}

TEST(RetryPolicy, BackoffsAreInOrderFromZeroToTenMinutes) {
  EXPECT_TRUE(Passes(With("retry_policy {minimum_backoff {} maximum_backoff {}}")));
  EXPECT_TRUE(Passes(With("retry_policy {minimum_backoff {seconds: 600}}")));
  for (const std::string field : {"minimum_backoff", "maximum_backoff"}) {
    for (const char* bad : {"seconds: 600 nanos: 1", "seconds: -1", "nanos: -1"}) {
      EXPECT_TRUE(Fails(With(absl::StrCat("retry_policy {", field, " {", bad, "}}")),
                        "retry_policy." + field + " is"));
    }
  }
  EXPECT_TRUE(Fails(With("retry_policy {maximum_backoff {seconds: 5}}"),
                    "minimum_backoff is 10s; set it to at most retry_policy.maximum_backoff"));
}

TEST(DeadLetterPolicy, AttemptsAreFromFiveToAHundred) {
  const auto policy = [](int attempts) {
    return absl::StrCat("dead_letter_policy {", kDeadLetterTopic,
                        "max_delivery_attempts: ", attempts, "}");
  };

  EXPECT_TRUE(HasOnly(With(policy(0)), policy(5)));
  EXPECT_TRUE(HasOnly(With(policy(100)), policy(100)));
  for (const int attempts : {-1, 4, 101}) {
    EXPECT_TRUE(Fails(With(policy(attempts)), absl::StrCat("max_delivery_attempts is ", attempts)));
  }
}

TEST(DeadLetterPolicy, NamesAnotherTopicOrIsEmpty) {
  EXPECT_TRUE(HasOnly(With("dead_letter_policy {}"), ""));
  for (const char* bad : {"max_delivery_attempts: 5", "dead_letter_topic: 'dead'",
                          "dead_letter_topic: 'projects/p/topics/orders'"}) {
    EXPECT_TRUE(Fails(With(absl::StrCat("dead_letter_policy {", bad, "}")),
                      "dead_letter_policy.dead_letter_topic is"));
  }
}

TEST(PushConfig, EndpointIsAnHttpUrl) {
  for (const char* good :
       {"https://example.com", "HTTP://worker.shop.svc.:65535/a/b?token=x%20y#z",
        "http://my_service?a=[b]@c", "http://10.0.0.1:80/", "http://[::1]:8080"}) {
    EXPECT_TRUE(Passes(WithEndpoint(good))) << good;
  }
  for (const char* bad : {"example.com",
                          "ftp://example.com",
                          "file:///tmp/a",
                          "http://",
                          "http:///a",
                          "http://a..b",
                          "http://a:",
                          "http://a:0",
                          "http://a:65536",
                          "http://a:b",
                          "http://[a]",
                          "http://[::1",
                          "http://[1::2::3]",
                          "http://[10.0.0.1]",
                          "http://user:secret@a/",
                          "http://a\\b",
                          "http://a/\\b",
                          "http://a/b c",
                          " http://a",
                          "http://a/\r\nHost: b",
                          "http://a\n",
                          "http://bücher.example",
                          "http://a/é"}) {
    EXPECT_TRUE(Fails(WithEndpoint(bad), "push_config.push_endpoint is")) << bad;
  }
  EXPECT_TRUE(Passes(WithEndpoint("http://a/" + std::string(2039, 'b'))));
  EXPECT_TRUE(Fails(WithEndpoint("http://a/" + std::string(2040, 'b')), "2048 bytes"));
}

TEST(PushConfig, ARefusalRepeatsNoSecretOfTheEndpoint) {
  for (const std::string& bad :
       {std::string("https://me:secret@a/"), std::string("http://a:0/?token=secret"),
        "http://a/secret" + std::string(2048, 'b')}) {
    const Result result = WithEndpoint(bad);
    EXPECT_TRUE(Fails(result, "push_config.push_endpoint is"));
    EXPECT_EQ(result.status().message().find("secret"), absl::string_view::npos);
  }
}

TEST(PushConfig, WrapperIsKeptAndVersionFilledIn) {
  for (const std::string wrapper :
       {"", "pubsub_wrapper {}", "no_wrapper {}", "no_wrapper {write_metadata: true}"}) {
    EXPECT_TRUE(HasOnly(With(Push(wrapper)), Push(Version("v1") + wrapper)));
  }
}

TEST(PushConfig, OnlyAttributeIsAKnownVersion) {
  EXPECT_TRUE(Fails(With(Push("attributes {key: 'colour'}")), "push_config.attributes is"));
  EXPECT_TRUE(Fails(With(Push(Version("v2"))), "x-goog-version"));
  EXPECT_TRUE(Fails(With(Push(Version("v1beta1"))), "v1beta1", kUnimplemented));
}

TEST(PushConfig, TokenAndUnknownFieldsAreRefusedEvenWithoutAnEndpoint) {
  EXPECT_TRUE(
      Fails(WithPush("oidc_token {audience: 'a'}"), "push_config.oidc_token", kUnimplemented));

  pubsub::PushConfig newer;
  ASSERT_TRUE(newer.ParseFromString("\xf8\x04\x01"));
  EXPECT_TRUE(Fails(WithPushConfig(*With(""), newer), "79 of", kUnimplemented));
}

TEST(PushConfig, WithoutAnEndpointMeansPull) {
  const Result push = With(Push("no_wrapper {}"));

  EXPECT_TRUE(HasOnly(Modify(push, ""), ""));
  EXPECT_TRUE(HasOnly(Update(push, "push_config"), ""));
  EXPECT_TRUE(HasOnly(Update(push, "push_config.push_endpoint"), ""));
}

TEST(PushConfig, ModifyReplacesAllButAnOmittedVersion) {
  const Result push = With(Push(Version("v1beta2") + "no_wrapper {}"));

  EXPECT_TRUE(HasOnly(Modify(push, kEndpoint), Push(Version("v1beta2"))));
  EXPECT_TRUE(HasOnly(Modify(push, kEndpoint + Version("v1")), Push(Version("v1"))));
}

TEST(PushConfig, MaskReachesTheWrapper) {
  const std::string path = "pushConfig.noWrapper";

  EXPECT_TRUE(HasOnly(Update(With(Push("pubsub_wrapper {}")), path, "push_config {no_wrapper {}}"),
                      Push(Version("v1") + "no_wrapper {}")));
  EXPECT_TRUE(HasOnly(Update(With(Push("no_wrapper {}")), path), Push(Version("v1"))));
  EXPECT_TRUE(HasOnly(Update(With(Push("")), path + ".writeMetadata"), Push(Version("v1"))));
}

TEST(Detached, NoUpdateSetsOrClearsIt) {
  EXPECT_TRUE(Fails(Update(With(""), "detached", "detached: true"), "detached", kUnimplemented));

  Result detached = With("");
  detached->set_detached(true);
  detached->mutable_topic_message_retention_duration()->set_seconds(900);
  for (const Result& updated :
       {Update(detached, "labels"), Update(detached, "detached"),
        Update(detached, "detached", "detached: true"), Modify(detached, "")}) {
    EXPECT_TRUE(Gives(updated, detached->DebugString()));
  }
}

}  // namespace
}  // namespace tidings
