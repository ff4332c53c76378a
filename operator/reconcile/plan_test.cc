#include "operator/reconcile/plan.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "operator/reconcile/manifest_cache.h"

namespace tidings {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr char kTopicName[] = "projects/shop/topics/orders";
constexpr char kSubscriptionName[] = "projects/shop/subscriptions/billing";
constexpr char kOnOrders[] = R"("topicRef": {"name": "orders"})";
constexpr char kToDead[] = R"(, "deadLetterPolicy": {"deadLetterTopicRef": {"name": "dead"}})";
constexpr absl::Time kNow = absl::FromUnixSeconds(86400);

ManifestObject Object(Kind kind, absl::string_view name, absl::string_view spec = "") {
  return ManifestObject::Parse(kind, kube::ParseObject(absl::StrCat(
                                         R"({"metadata": {"namespace": "shop", "name": ")", name,
                                         R"(", "resourceVersion": "1"}, "spec": {)", spec, "}}")));
}

ManifestObject Managing(ManifestObject object) {
  object.finalizers = {kFinalizer};
  object.status.external_ref = object.manifest.resource_name;
  return object;
}

ManifestObject Billing(absl::string_view more = "") {
  return Object(Kind::kSubscription, "billing", absl::StrCat(kOnOrders, more));
}

pubsub::Subscription BillingOn(const std::string& topic) {
  auto subscription = std::get<pubsub::Subscription>(Billing().manifest.spec->resource);
  subscription.set_topic(topic);
  return subscription;
}

class Planning : public ::testing::Test {
 protected:
  Planning() { cache_.Put(Managing(Object(Kind::kTopic, "orders"))); }

  Plan For(const ManifestObject& owner, const std::optional<Resource>& actual) {
    return MakePlan(
        owner, actual, [&](const ManifestId& id) { return cache_.Find(id); }, kNow);
  }

  ManifestCache cache_;
};

TEST_F(Planning, AgreementNeedsNoCall) {
  const Plan plan = For(Managing(Billing()), BillingOn(kTopicName));

  EXPECT_TRUE(plan.manage && !plan.create && !plan.seek);
  EXPECT_THAT(plan.update, IsEmpty());
  EXPECT_EQ(plan.outcome.reason, "UpToDate");
}

TEST_F(Planning, SubscriptionIsCreatedOnlyOnATopicThatIsThereToStay) {
  EXPECT_EQ(For(Billing(), std::nullopt).parent, kTopicName);

  cache_.Put(Object(Kind::kTopic, "orders"));
  EXPECT_EQ(For(Billing(), std::nullopt).outcome.reason, "TopicNotReady");

  ManifestObject going = Managing(Object(Kind::kTopic, "orders"));
  going.deletion_time = "2029";
  cache_.Put(going);
  EXPECT_EQ(For(Billing(), std::nullopt).outcome.reason, "TopicNotFound");
  EXPECT_FALSE(For(Billing(), std::nullopt).manage);
}

TEST_F(Planning, ManagedSubscriptionOutlivesItsTopicsManifest) {
  cache_.Erase({Kind::kTopic, "shop", "orders"});

  EXPECT_EQ(For(Managing(Billing()), BillingOn(kTopicName)).outcome.reason, "UpToDate");
  EXPECT_FALSE(For(Billing(), BillingOn(kTopicName)).manage);
}

TEST_F(Planning, SubscriptionOfAnotherTopicIsLeftAlone) {
  const Plan plan = For(Billing(R"(, "seek": {"id": "a", "time": "2030-01-01T00:00:00Z"})"),
                        BillingOn("projects/shop/topics/other"));

  EXPECT_EQ(plan.outcome.reason, "TopicMismatch");
  EXPECT_FALSE(plan.manage || plan.seek);
}

TEST_F(Planning, AdoptionShortensRetentionOnlyIfAsked) {
  pubsub::Subscription actual = BillingOn(kTopicName);
  actual.mutable_message_retention_duration()->set_seconds(30 * 86400);

  EXPECT_THAT(For(Billing(), actual).outcome.message, HasSubstr("set messageRetentionDuration"));
  EXPECT_THAT(For(Billing(R"(, "messageRetentionDuration": "1d")"), actual).update,
              ElementsAre("message_retention_duration"));
  EXPECT_THAT(For(Managing(Billing()), actual).update, ElementsAre("message_retention_duration"));
}

TEST_F(Planning, SubscriptionWithAnotherFilterOrOrderingIsLeftAlone) {
  for (const char* field :
       {R"(, "filter": "attributes:a")", R"(, "enableMessageOrdering": true)"}) {
    const Plan plan = For(Managing(Billing(field)), BillingOn(kTopicName));

    EXPECT_EQ(plan.outcome.reason, "ImmutableFieldMismatch");
    EXPECT_FALSE(plan.manage);
  }
}

TEST_F(Planning, CreateAndAdoptionWaitForTheDeadLetterTopic) {
  const ManifestObject billing = Billing(kToDead);
  cache_.Put(billing);
  EXPECT_THAT(For(billing, std::nullopt).outcome.message, HasSubstr("deadLetterTopicRef.external"));
  EXPECT_FALSE(For(billing, std::nullopt).manage);
  EXPECT_FALSE(For(billing, BillingOn(kTopicName)).manage);

  EXPECT_THAT(cache_.Put(Managing(Object(Kind::kTopic, "dead"))), Contains(kSubscriptionName));
  const auto desired = std::get<pubsub::Subscription>(For(billing, std::nullopt).desired);
  EXPECT_EQ(desired.dead_letter_policy().dead_letter_topic(), "projects/shop/topics/dead");
  EXPECT_THAT(For(billing, BillingOn(kTopicName)).update, ElementsAre("dead_letter_policy"));
}

TEST_F(Planning, PolicyInForceStaysWhileTheDeadLetterTopicIsAwaited) {
  const ManifestObject billing =
      Managing(Billing(absl::StrCat(kToDead, R"(, "ackDeadlineSeconds": 30)")));
  pubsub::Subscription actual = BillingOn(kTopicName);
  EXPECT_THAT(For(billing, actual).update, ElementsAre("ack_deadline_seconds"));

  actual.mutable_dead_letter_policy()->set_dead_letter_topic("projects/shop/topics/former");
  EXPECT_THAT(For(billing, actual).update, ElementsAre("ack_deadline_seconds"));
  EXPECT_EQ(For(billing, actual).outcome.reason, "TopicNotFound");
}

TEST_F(Planning, DetachedSubscriptionIsStillManagedButDoesNotSeek) {
  pubsub::Subscription actual = BillingOn(kTopicName);
  actual.set_detached(true);
  const Plan plan =
      For(Managing(Billing(R"(, "seek": {"id": "a", "time": "2030-01-01T00:00:00Z"})")), actual);

  EXPECT_EQ(plan.outcome.reason, "Detached");
  EXPECT_TRUE(plan.manage && !plan.seek);
}

TEST_F(Planning, SeekWaitsForItsSnapshotWithoutHoldingUpTheSubscription) {
  const Plan plan = For(Billing(R"(, "seek": {"id": "a", "snapshotRef": {"name": "s"}})"), {});

  EXPECT_TRUE(plan.create && !plan.seek);
  EXPECT_EQ(plan.outcome.reason, "SnapshotNotFound");
}

TEST_F(Planning, SnapshotThatHasGoneIsNotTakenAgain) {
  ManifestObject snapshot =
      Managing(Object(Kind::kSnapshot, "before", R"("subscriptionRef": {"external": "a"})"));
  snapshot.status.expire_time = FormatStatusTime(kNow);
  EXPECT_EQ(For(snapshot, std::nullopt).outcome.reason, "Expired");

  snapshot.status.expire_time = FormatStatusTime(kNow + absl::Seconds(1));
  EXPECT_EQ(For(snapshot, std::nullopt).outcome.reason, "SnapshotDeleted");
  EXPECT_FALSE(For(snapshot, std::nullopt).create);
}

TEST(Ownership, GoesToTheIncumbentThenToTheOldestValidManifest) {
  const auto claimant = [](const char* name, const char* created, const char* spec = "") {
    auto object = std::make_shared<ManifestObject>(Object(Kind::kTopic, name, spec));
    object->creation_time = created;
    return object;
  };
  const auto invalid = claimant("a", "2026", R"("bad": 1)");
  const auto young = claimant("b", "2028");
  const auto old = claimant("c", "2027");
  const Claimants all{invalid, young, old};
  EXPECT_EQ(ChooseOwner(all), old.get());

  young->finalizers = {kFinalizer};
  EXPECT_EQ(ChooseOwner(all), young.get());

  young->deletion_time = "2029";
  EXPECT_EQ(ChooseOwner(all), old.get());
  EXPECT_TRUE(ReasonToKeep(*young, all));
  EXPECT_FALSE(ReasonToKeep(*young, {young}));
}

TEST(ManifestStatus, TransitionTimeMovesOnlyWhenReadyFlips) {
  ManifestStatus status;
  RecordOutcome(status, {Outcome::State::kStalled, "A", "a"}, 1, kNow);
  RecordOutcome(status, {Outcome::State::kFailed, "B", "b"}, 2, kNow + absl::Hours(1));
  EXPECT_EQ(status.conditions.at(kReady).last_transition_time, "1970-01-02T00:00:00Z");
  EXPECT_FALSE(status.conditions.contains(kStalled));

  RecordOutcome(status, {}, 2, kNow + absl::Hours(2));
  EXPECT_EQ(status.conditions.at(kReady).last_transition_time, "1970-01-02T02:00:00Z");
}

TEST(ManifestCache, ChangeAffectsDependantsAndAListForgetsWhatItLacks) {
  ManifestCache cache;
  cache.Put(Billing());
  EXPECT_THAT(cache.Put(Object(Kind::kTopic, "orders")),
              ElementsAre(kSubscriptionName, kTopicName));

  EXPECT_THAT(cache.Replace(Kind::kSubscription, {}), ElementsAre(kSubscriptionName));
  EXPECT_THAT(cache.ResourceNames(), ElementsAre(kTopicName));
}

TEST(ManifestCache, ManifestMayReferToAnotherTwice) {
  ManifestCache cache;
  cache.Put(Billing(R"(, "deadLetterPolicy": {"deadLetterTopicRef": {"name": "orders"}})"));
  cache.Erase({Kind::kSubscription, "shop", "billing"});

  EXPECT_THAT(cache.Put(Object(Kind::kTopic, "orders")), ElementsAre(kTopicName));
}

TEST(ManifestCache, IsBehindUntilItSeesOurLastWrite) {
  ManifestCache cache;
  ManifestObject topic = Object(Kind::kTopic, "orders");
  cache.Put(topic);
  cache.MarkSuperseded(topic.manifest.id, "1");
  cache.MarkSuperseded(topic.manifest.id, "2");
  for (const char* version : {"2", "3"}) {
    EXPECT_FALSE(cache.FindClaimants(kTopicName));
    topic.resource_version = version;
    cache.Put(topic);
  }
  EXPECT_TRUE(cache.FindClaimants(kTopicName));
}

}  // namespace
}  // namespace tidings
