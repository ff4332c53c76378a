#include "operator/manifest/manifest.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "operator/manifest/duration.h"

namespace tidings {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Manifest Parse(Kind kind, absl::string_view spec, absl::string_view metadata = R"("labels": {})") {
  return ParseManifest(kind, nlohmann::json::parse(absl::StrCat(
                                 R"({"metadata": {"namespace": "shop", "name": "orders", )",
                                 metadata, R"(}, "spec": {)", spec, "}}")));
}

absl::StatusOr<Spec> Subscription(absl::string_view fields) {
  return Parse(Kind::kSubscription,
               absl::StrCat(R"("topicRef": {"name": "t"})", fields.empty() ? "" : ",", fields))
      .spec;
}

std::string Error(absl::string_view fields) {
  return std::string(Subscription(fields).status().message());
}

TEST(ManifestDuration, UnitsMeanTheSame) {
  for (const char* text : {"7d", "168h", "604800s", "6d23h59m60s", "604800.0s"}) {
    EXPECT_EQ(ParseManifestDuration(text), absl::Hours(168)) << text;
  }
  EXPECT_EQ(ParseManifestDuration("3.5s"), absl::Milliseconds(3500));
}

TEST(ManifestDuration, IsWrittenAsItIsRead) {
  for (const char* text : {"0s", "7d", "1h30m", "1d1s", "0.1s", "604800.000000001s"}) {
    EXPECT_EQ(FormatManifestDuration(ParseManifestDuration(text).value()), text);
  }
}

TEST(ManifestDuration, AnythingElseIsRefused) {
  for (const char* text : {"", "7", "d", "-1d", "1.5d", "1w", "5ms", "1 d", ".5s", "1.2.3s", "inf",
                           "99999999999999999999d"}) {
    EXPECT_EQ(ParseManifestDuration(text), std::nullopt) << text;
  }
}

TEST(Manifest, NamespaceIsTheProjectAndResourceIdReplacesTheName) {
  EXPECT_EQ(Parse(Kind::kTopic, "").resource_name, "projects/shop/topics/orders");
  EXPECT_EQ(Parse(Kind::kTopic, R"("resourceID": "A_b")").resource_name,
            "projects/shop/topics/A_b");
}

TEST(Manifest, SubscriptionNeverExpiresUnlessItSaysSo) {
  const auto policy = [](absl::string_view fields) {
    const auto subscription = std::get<pubsub::Subscription>(Subscription(fields).value().resource);
    EXPECT_TRUE(subscription.has_expiration_policy());
    return subscription.expiration_policy();
  };
  EXPECT_FALSE(policy("").has_ttl());
  EXPECT_FALSE(policy(R"("expirationPolicy": {"ttl": ""})").has_ttl());
  EXPECT_EQ(policy(R"("expirationPolicy": {"ttl": "8d"})").ttl().seconds(), 8 * 86400);
}

TEST(Manifest, RemovedFieldsAreChangedFields) {
  const Resource plain = Subscription("").value().resource;
  const Resource spelt_out =
      Subscription(R"("ackDeadlineSeconds": 0, "messageRetentionDuration": "168h",
                      "filter": "", "enableMessageOrdering": false)")
          .value()
          .resource;
  const Resource other =
      Subscription(R"("ackDeadlineSeconds": 30, "retainAckedMessages": true)").value().resource;

  EXPECT_THAT(ChangedFields(plain, spelt_out), IsEmpty());
  EXPECT_THAT(ChangedFields(plain, other),
              ElementsAre("ack_deadline_seconds", "retain_acked_messages"));
}

TEST(Manifest, OnlyLabelsThatPubSubAllowsAreCopied) {
  const Manifest manifest = Parse(
      Kind::kTopic, "", R"("labels": {"team": "a", "app.kubernetes.io/name": "b", "v": "1.2"})");
  const auto& labels = std::get<pubsub::Topic>(manifest.spec.value().resource).labels();

  EXPECT_EQ(labels.size(), 1);
  EXPECT_EQ(labels.at("team"), "a");
}

TEST(Manifest, EitherAnnotationAbandonsAndSoDoesAMisspeltPolicy) {
  const auto with = [](absl::string_view group, absl::string_view policy) {
    return Parse(
        Kind::kTopic, "",
        absl::StrCat(R"("annotations": {")", group, R"(/deletion-policy": ")", policy, "\"}"));
  };
  EXPECT_FALSE(with("pubsub.tidings.dev", "delete").abandon);
  EXPECT_TRUE(with("pubsub.tidings.dev", "abandon").abandon);
  EXPECT_TRUE(with("cnrm.cloud.google.com", "abandon").abandon);
  EXPECT_TRUE(with("pubsub.tidings.dev", "orphan").abandon);
  EXPECT_THAT(with("pubsub.tidings.dev", "orphan").spec.status().ToString(),
              HasSubstr("\"orphan\"; it must be delete or abandon"));
}

TEST(Manifest, AnotherProjectIsRefused) {
  EXPECT_THAT(
      Parse(Kind::kTopic, "", R"("annotations": {"cnrm.cloud.google.com/project-id": "prod"})")
          .spec.status()
          .ToString(),
      HasSubstr("the project is always the namespace"));
}

TEST(Manifest, ErrorsNameTheFieldAndTheValue) {
  EXPECT_THAT(Error(R"("messageRetentionDuration": "1w")"),
              HasSubstr(R"(spec.messageRetentionDuration is "1w"; it must be a duration)"));
  EXPECT_THAT(
      Error(R"("autoscale": {"targetRef": {"name": "a"}, "maxReplicas": 2, "minReplicas": 3})"),
      HasSubstr("spec.autoscale.minReplicas is 3; it must be a whole number from 0 to 2"));
  EXPECT_THAT(Error(R"("autoscale": {"maxReplicas": 2})"),
              HasSubstr("spec.autoscale.targetRef.name is missing"));
  EXPECT_THAT(Error(R"("seek": {"id": "a"})"), HasSubstr("either snapshotRef or time"));
  EXPECT_THAT(Error(R"("seek": {"id": "a", "time": "infinite-past"})"), HasSubstr("RFC 3339"));
  EXPECT_THAT(Error(R"("seek": 5)"), HasSubstr("spec.seek is 5; it must be a map"));
}

TEST(Manifest, FieldThatIsNotActedOnIsRefused) {
  EXPECT_THAT(Error(R"("bigqueryConfig": {})"),
              HasSubstr(R"(does not support "spec.bigqueryConfig")"));
  EXPECT_THAT(Error(R"("pushConfig": {"pushEndpoint": "https://a", "oidcToken": {}})"),
              HasSubstr(R"(does not support "spec.pushConfig.oidcToken")"));
  EXPECT_THAT(Error(R"("expirationPolicy": {"tll": "1d"})"), HasSubstr("expirationPolicy.tll"));
}

TEST(Manifest, MisspeltFieldIsReportedAheadOfTheOneThatItLeavesMissing) {
  const Manifest manifest = Parse(Kind::kSubscription, R"("topicRfe": {"name": "t"})");

  EXPECT_EQ(manifest.spec.status().message(),
            R"(unknown field "spec.topicRfe"; did you mean "topicRef"?)");
  EXPECT_THAT(manifest.bad_field, ElementsAre("spec", "topicRfe"));
  EXPECT_THAT(Error(R"("retry_policy": {})"), HasSubstr(R"(did you mean "retryPolicy"?)"));
  EXPECT_THAT(Error(R"("ackDeadline": 20)"), HasSubstr(R"(did you mean "ackDeadlineSeconds"?)"));
  EXPECT_THAT(Error(R"("retryPolicy": {"colour": 1})"),
              HasSubstr("the choices are maximumBackoff, minimumBackoff"));
}

TEST(Manifest, DeliveryFieldsGetTheBrokersDefaults) {
  const Spec spec = Subscription(R"("enableExactlyOnceDelivery": true, "retryPolicy": {},
      "enableMessageOrdering": true, "filter": "attributes:a",
      "deadLetterPolicy": {"deadLetterTopicRef": {"name": "dead"}})")
                        .value();
  const auto& subscription = std::get<pubsub::Subscription>(spec.resource);

  EXPECT_TRUE(subscription.enable_message_ordering());
  EXPECT_EQ(subscription.filter(), "attributes:a");
  EXPECT_EQ(subscription.ack_deadline_seconds(), 60);
  EXPECT_EQ(subscription.retry_policy().minimum_backoff().seconds(), 10);
  EXPECT_EQ(subscription.retry_policy().maximum_backoff().seconds(), 600);
  EXPECT_EQ(subscription.dead_letter_policy().max_delivery_attempts(), 5);
  EXPECT_EQ(spec.dead_letter_topic.value().field, "deadLetterPolicy.deadLetterTopicRef");
  EXPECT_EQ(spec.dead_letter_topic.value().manifest, (ManifestId{Kind::kTopic, "shop", "dead"}));
}

TEST(Manifest, RemovingPushConfigTurnsPushOff) {
  const Resource push = Subscription(R"("pushConfig": {"pushEndpoint": "https://a",
                                         "noWrapper": {"writeMetadata": true}})")
                            .value()
                            .resource;
  const pubsub::PushConfig& config = std::get<pubsub::Subscription>(push).push_config();

  EXPECT_TRUE(config.no_wrapper().write_metadata());
  EXPECT_EQ(config.attributes().at("x-goog-version"), "v1");
  EXPECT_THAT(ChangedFields(Subscription("").value().resource, push), ElementsAre("push_config"));
  EXPECT_THAT(Error(R"("pushConfig": {})"), HasSubstr("pushEndpoint is missing"));
}

TEST(Manifest, FilterAndOrderingAreNeverInAnUpdate) {
  const Resource plain = Subscription("").value().resource;
  const Resource filtered = Subscription(R"("filter": "attributes:a")").value().resource;
  const Resource ordered = Subscription(R"("enableMessageOrdering": true)").value().resource;

  EXPECT_THAT(ChangedFields(filtered, ordered), IsEmpty());
  EXPECT_EQ(FindImmutableChange(plain, filtered).value().actual, R"("attributes:a")");
  EXPECT_EQ(FindImmutableChange(plain, ordered).value().field, "enableMessageOrdering");
  EXPECT_FALSE(FindImmutableChange(ordered, ordered).has_value());
}

}  // namespace
}  // namespace tidings
