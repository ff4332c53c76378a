#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "broker/rules/names.h"
#include "broker/rules/paging.h"
#include "broker/rules/snapshot_rules.h"
#include "broker/rules/subscription_rules.h"
#include "broker/rules/test_support.h"
#include "broker/rules/topic_rules.h"

namespace tidings {
namespace {

constexpr absl::StatusCode kUnimplemented = absl::StatusCode::kUnimplemented;

absl::Status CheckTopicId(const std::string& id) {
  return CheckName(ResourceKind::kTopic, "topic", "projects/p/topics/" + id);
}

TEST(Names, IdHasThreeTo255Characters) {
  EXPECT_TRUE(Passes(CheckTopicId("abc")));
  EXPECT_TRUE(Passes(CheckTopicId(std::string(255, 'a'))));
  EXPECT_TRUE(
      Fails(CheckTopicId("ab"), R"(topic is "projects/p/topics/ab"; a topic id must have)"));
  EXPECT_TRUE(Fails(CheckTopicId(std::string(256, 'a')), "3 to 255"));
}

TEST(Names, IdFollowsGooglesAlphabet) {
  EXPECT_TRUE(Passes(CheckTopicId("Az09-_.~+%")));
  EXPECT_TRUE(Fails(CheckTopicId("1abc"), "start with a letter"));
  EXPECT_TRUE(Fails(CheckTopicId("GoOgle"), "goog"));
  for (const char* id : {"a b", "abc/def", "caf\xc3\xa9", "abc\n", "a:bc"}) {
    EXPECT_TRUE(Fails(CheckTopicId(id), "only ASCII letters")) << id;
  }
}

TEST(Names, NameHasItsKindsForm) {
  for (const char* name :
       {"", "orders", "projects/", "projects/p", "projects//topics/abc", "/projects/p/topics/abc",
        "projects/p/subscriptions/abc", "projects/p/q/topics/abc", kDeletedTopic}) {
    EXPECT_TRUE(Fails(CheckName(ResourceKind::kTopic, "name", name), "/topics/{id}")) << name;
  }
}

TEST(Names, ProjectIsOneBoundedSegment) {
  EXPECT_TRUE(Passes(CheckProject("project", "projects/example.com:shop")));
  EXPECT_TRUE(Passes(CheckProject("project", "projects/" + std::string(255, 'p'))));
  EXPECT_TRUE(Fails(CheckProject("project", "projects/" + std::string(256, 'p')), "255 bytes"));
  for (const char* project : {"", "shop", "projects/", "projects/shop/"}) {
    EXPECT_TRUE(Fails(CheckProject("project", project), "projects/{project}")) << project;
  }
}

TEST(Names, NameStartsWithItsProjectsCollection) {
  EXPECT_EQ(CollectionOf(ResourceKind::kSnapshot, ProjectOf("projects/shop/topics/orders")),
            "projects/shop/snapshots/");
}

TEST(Paging, SizeDefaultsTo100AndStopsAt1000) {
  EXPECT_EQ(ParsePage("list", 0, "")->size, 100);
  EXPECT_EQ(ParsePage("list", 7, "")->size, 7);
  EXPECT_EQ(ParsePage("list", 1001, "")->size, 1000);
  EXPECT_TRUE(Fails(ParsePage("list", -1, ""), "page_size is -1"));
}

TEST(Paging, TokenFitsOnlyItsOwnList) {
  const std::string token = PageToken("list", "last");

  EXPECT_EQ(ParsePage("list", 0, token)->after, "last");
  for (const char* scope : {"lis", "listl", "other"}) {
    EXPECT_TRUE(Fails(ParsePage(scope, 0, token), "page_token")) << scope;
  }
  EXPECT_TRUE(Fails(ParsePage("list", 0, "not a token!"), "page_token"));
}

constexpr char kTopic[] = "name: 'projects/p/topics/orders' ";

absl::StatusOr<pubsub::Topic> TopicWith(const std::string& fields) {
  return NewTopic(FromText<pubsub::Topic>(kTopic + fields));
}

absl::StatusOr<pubsub::Topic> TopicWithLabel(const std::string& key, const std::string& value) {
  return TopicWith(absl::StrCat("labels {key: '", key, "' value: '", value, "'}"));
}

absl::StatusOr<pubsub::Topic> UpdateTopic(const std::string& request) {
  return UpdatedTopic(
      *TopicWith("labels {key: 'a' value: '1'} message_retention_duration {seconds: 600}"),
      FromText<pubsub::UpdateTopicRequest>(request));
}

TEST(Labels, TakeLowercaseAndCaselessLetters) {
  EXPECT_TRUE(Passes(TopicWithLabel("goog-terraform-provisioned", "true")));
  EXPECT_TRUE(Passes(TopicWithLabel("größe_1", "")));
  EXPECT_TRUE(Passes(TopicWithLabel("環境", "本番")));
  for (const char* key : {"", "Team", "Ärger", "1st", "_a", "a.b", "a b", "a\\n", "a€"}) {
    EXPECT_TRUE(Fails(TopicWithLabel(key, "x"), "a key in labels")) << key;
  }
  EXPECT_TRUE(Fails(TopicWithLabel("team", "Shop"), R"(labels["team"] is "Shop")"));
}

TEST(Labels, LengthCountsCharacters) {
  std::string longest;
  for (int i = 0; i < 63; ++i) longest += "é";

  EXPECT_TRUE(Passes(TopicWithLabel(longest, longest)));
  EXPECT_TRUE(Fails(TopicWithLabel(longest + "e", ""), "1 to 63"));
  EXPECT_TRUE(Fails(TopicWithLabel("a", longest + "e"), "at most 63"));
}

TEST(Labels, AreAtMost64) {
  std::string labels;
  for (int i = 0; i < 64; ++i) absl::StrAppend(&labels, "labels {key: 'k", i, "'} ");

  EXPECT_TRUE(Passes(TopicWith(labels)));
  EXPECT_TRUE(Fails(TopicWith(labels + "labels {key: 'more'}"), "labels is 65"));
}

TEST(TopicRules, OutputOnlyFieldsAndEmptySettingsAreDropped) {
  EXPECT_TRUE(Gives(TopicWith("state: ACTIVE satisfies_pzs: true schema_settings {}"), kTopic));
}

TEST(TopicRules, RetentionIsFromTenMinutesTo31Days) {
  for (const char* good : {"seconds: 600", "seconds: 2678400"}) {
    EXPECT_TRUE(Passes(TopicWith(absl::StrCat("message_retention_duration {", good, "}"))));
  }
  for (const char* bad : {"", "seconds: 599 nanos: 999999999", "seconds: 2678400 nanos: 1",
                          "seconds: -600", "seconds: 700 nanos: -1",
                          "seconds: 700 nanos: 1000000000", "seconds: 9223372036854775807"}) {
    EXPECT_TRUE(Fails(TopicWith(absl::StrCat("message_retention_duration {", bad, "}")),
                      "message_retention_duration is"))
        << bad;
  }
}

TEST(TopicRules, UnsupportedFieldIsRefusedByName) {
  for (const std::string field :
       {"kms_key_name: 'k'", "schema_settings {schema: 's'}", "tags {key: 'k'}",
        "message_storage_policy {enforce_in_transit: true}", "message_transforms {disabled: true}",
        "ingestion_data_source_settings {cloud_storage {}}"}) {
    EXPECT_TRUE(
        Fails(TopicWith(field), field.substr(0, field.find_first_of(": ")), kUnimplemented));
  }
}

TEST(TopicRules, UnknownFieldIsRefusedAtAnyDepth) {
  auto topic = FromText<pubsub::Topic>(kTopic);
  auto* retention = topic.mutable_message_retention_duration();
  retention->GetReflection()->MutableUnknownFields(retention)->AddVarint(77, 1);

  EXPECT_TRUE(Fails(NewTopic(topic), "77 of google.protobuf.Duration", kUnimplemented));

  pubsub::UpdateTopicRequest request;
  request.mutable_update_mask()->add_paths("labels");
  ASSERT_TRUE(request.mutable_topic()->ParseFromString("\xf8\x04\x01"));
  EXPECT_TRUE(Fails(UpdatedTopic(*TopicWith(""), request), "79 of", kUnimplemented));
}

TEST(UpdateMask, MaskedFieldIsReplacedWholeAndOthersAreIgnored) {
  EXPECT_TRUE(Gives(
      UpdateTopic("topic {labels {key: 'b'} kms_key_name: 'k'} update_mask {paths: 'labels'}"),
      absl::StrCat(kTopic, "labels {key: 'b'} message_retention_duration {seconds: 600}")));
}

TEST(UpdateMask, AbsentFieldIsClearedInEitherCaseStyle) {
  EXPECT_TRUE(Gives(UpdateTopic("update_mask {paths: ['labels', 'labels', 'kmsKeyName', 'state', "
                                "'messageRetentionDuration', 'schema_settings.encoding']}"),
                    kTopic));
}

TEST(UpdateMask, EmptyUnknownOrImmutablePathIsRefused) {
  EXPECT_TRUE(Fails(UpdateTopic(""), "update_mask is empty"));
  for (const char* path : {"", ".", "*", "colour", "labels.a", "name"}) {
    EXPECT_TRUE(Fails(UpdateTopic(absl::StrCat("update_mask {paths: ['labels', '", path, "']}")),
                      absl::StrCat("update_mask is \"", path, "\"")));
  }
}

constexpr char kSubscription[] =
    "name: 'projects/p/subscriptions/billing' topic: 'projects/q/topics/orders' ";
constexpr char kDefaults[] =
    "state: ACTIVE push_config {} ack_deadline_seconds: 10 "
    "message_retention_duration {seconds: 604800} expiration_policy {ttl {seconds: 2678400}}";

absl::StatusOr<pubsub::Subscription> SubscriptionWith(const std::string& fields) {
  return NewSubscription(FromText<pubsub::Subscription>(kSubscription + fields));
}

absl::StatusOr<pubsub::Subscription> Update(const pubsub::Subscription& current,
                                            const std::string& request) {
  return UpdatedSubscription(current, FromText<pubsub::UpdateSubscriptionRequest>(request));
}

TEST(SubscriptionRules, DefaultsAreFilledIn) {
  EXPECT_TRUE(Gives(SubscriptionWith("state: RESOURCE_ERROR bigquery_config {} "
                                     "topic_message_retention_duration {seconds: 1} "
                                     "analytics_hub_subscription_info {listing: 'l'}"),
                    absl::StrCat(kSubscription, kDefaults)));
}

TEST(SubscriptionRules, AckDeadlineIsFromTenTo600Seconds) {
  EXPECT_TRUE(Passes(SubscriptionWith("ack_deadline_seconds: 600")));
  for (const int seconds : {-1, 9, 601}) {
    EXPECT_TRUE(Fails(SubscriptionWith(absl::StrCat("ack_deadline_seconds: ", seconds)),
                      absl::StrCat("ack_deadline_seconds is ", seconds)));
  }
}

TEST(SubscriptionRules, PolicyWithoutTtlNeverExpires) {
  const auto subscription = SubscriptionWith("expiration_policy {}");

  EXPECT_TRUE(subscription->has_expiration_policy());
  EXPECT_FALSE(subscription->expiration_policy().has_ttl());
}

TEST(SubscriptionRules, TtlIsAtLeastADayAndTheRetention) {
  const std::string short_retention = "message_retention_duration {seconds: 600} ";

  EXPECT_TRUE(
      Passes(SubscriptionWith(short_retention + "expiration_policy {ttl {seconds: 86400}}")));
  EXPECT_TRUE(Fails(SubscriptionWith(short_retention + "expiration_policy {ttl {seconds: 86399}}"),
                    "expiration_policy.ttl is 86399s"));
  EXPECT_TRUE(Passes(SubscriptionWith("expiration_policy {ttl {seconds: 604800}}")));
  EXPECT_TRUE(Fails(SubscriptionWith("expiration_policy {ttl {seconds: 604799}}"),
                    "message_retention_duration, which is 604800s"));
}

TEST(SubscriptionRules, UnsupportedFieldIsRefusedByName) {
  for (const std::string field : {"detached: true", "bigquery_config {table: 't'}",
                                  "tags {key: 'k'}", "cloud_storage_config {bucket: 'b'}",
                                  "bigtable_config {table: 't'}", "message_transforms {}"}) {
    EXPECT_TRUE(
        Fails(SubscriptionWith(field), field.substr(0, field.find_first_of(": ")), kUnimplemented));
  }
}

TEST(SubscriptionRules, ClearedFieldsReturnToTheirDefaults) {
  const auto current = SubscriptionWith(
      "ack_deadline_seconds: 60 retain_acked_messages: true expiration_policy {} "
      "message_retention_duration {seconds: 600}");

  EXPECT_TRUE(Gives(Update(*current,
                           "update_mask {paths: ['ack_deadline_seconds', 'retain_acked_messages', "
                           "'expiration_policy', 'message_retention_duration', 'bigqueryConfig', "
                           "'pushConfig.noWrapper', 'retry_policy.minimum_backoff']}"),
                    absl::StrCat(kSubscription, kDefaults)));
}

TEST(SubscriptionRules, UpdateIsCheckedAgainstTheFieldsThatStay) {
  const auto current = SubscriptionWith("expiration_policy {ttl {seconds: 604800}}");

  EXPECT_TRUE(Fails(Update(*current,
                           "subscription {message_retention_duration {seconds: 604801}} "
                           "update_mask {paths: 'message_retention_duration'}"),
                    "expiration_policy.ttl"));
}

TEST(SubscriptionRules, ClearingAFieldThatOnlyGcloudKnowsSucceeds) {
  EXPECT_TRUE(Gives(Update(*SubscriptionWith(""), "update_mask {paths: 'pubsubExportConfig'}"),
                    absl::StrCat(kSubscription, kDefaults)));
}

TEST(SubscriptionRules, FieldsFixedAtCreationCannotBeMasked) {
  for (const char* path : {"name", "topic", "filter", "enable_message_ordering"}) {
    EXPECT_TRUE(
        Fails(Update(*SubscriptionWith(""), absl::StrCat("update_mask {paths: '", path, "'}")),
              "fixed at creation"));
  }
}

TEST(SubscriptionRules, UpdateKeepsWhatTheTopicDecides) {
  pubsub::Subscription current = *SubscriptionWith("");
  current.set_topic(kDeletedTopic);
  current.mutable_topic_message_retention_duration()->set_seconds(900);

  EXPECT_TRUE(Gives(Update(current, "update_mask {paths: 'topic_message_retention_duration'}"),
                    current.DebugString()));
}

TEST(SnapshotRules, CreateChecksNamesLabelsAndTags) {
  const auto check = [](const std::string& fields) {
    return CheckCreateSnapshot(FromText<pubsub::CreateSnapshotRequest>(
        "subscription: 'projects/p/subscriptions/billing' " + fields));
  };
  const std::string name = "name: 'projects/p/snapshots/before' ";

  EXPECT_TRUE(Passes(check(name + "labels {key: 'a'}")));
  EXPECT_TRUE(Fails(check("name: 'before'"), "name is"));
  EXPECT_TRUE(Fails(check(name + "labels {key: 'A'}"), "labels"));
  EXPECT_TRUE(Fails(check(name + "tags {key: 'a'}"), "tags", kUnimplemented));
}

TEST(SnapshotRules, OnlyLabelsChange) {
  const auto update = [](const std::string& path) {
    return UpdatedSnapshot(FromText<pubsub::Snapshot>("expire_time {seconds: 5}"),
                           FromText<pubsub::UpdateSnapshotRequest>(
                               "snapshot {labels {key: 'a'}} update_mask {paths: '" + path + "'}"));
  };

  EXPECT_TRUE(Gives(update("labels"), "expire_time {seconds: 5} labels {key: 'a'}"));
  for (const char* path : {"name", "topic", "expire_time", "expire_time.seconds"}) {
    EXPECT_TRUE(Fails(update(path), "fixed at creation")) << path;
  }
}

TEST(SnapshotRules, SeekNeedsAValidTarget) {
  const auto check = [](const std::string& target) {
    return CheckSeek(FromText<pubsub::SeekRequest>(
        "subscription: 'projects/p/subscriptions/billing' " + target));
  };

  EXPECT_TRUE(Passes(check("time {}")));
  EXPECT_TRUE(Passes(check("snapshot: 'projects/p/snapshots/before'")));
  EXPECT_TRUE(Fails(check(""), "neither time nor snapshot"));
  EXPECT_TRUE(Fails(check("snapshot: ''"), "snapshot is"));
  for (const char* time : {"nanos: -1", "seconds: 253402300800", "seconds: -62135596801"}) {
    EXPECT_TRUE(Fails(check(absl::StrCat("time {", time, "}")), "time is")) << time;
  }
}

}  // namespace
}  // namespace tidings
