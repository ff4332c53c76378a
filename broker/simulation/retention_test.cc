#include "broker/simulation/broker_fixture.h"

namespace tidings {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr absl::Duration kDay = absl::Hours(24);
constexpr size_t kFewSegments = 3 * SimulatedBroker::kSegmentBytes;
constexpr char kTenMinutes[] = "message_retention_duration { seconds: 600 }";

class Retention : public BrokerFixture {
 protected:
  // Fills many segments.
  void PublishPlenty(const std::string& topic = "orders") {
    for (int i = 0; i < 60; ++i) ASSERT_OK(client_->Publish(topic, {std::string(3000, 'x')}));
    ASSERT_GT(SegmentBytes(), 5 * kFewSegments);
  }

  void AckAll(const std::string& subscription) {
    ASSERT_OK(client_->Ack(subscription, Pull(subscription)));
  }
};

TEST_F(Retention, AMessageExpiresAtItsLimitAndNotBefore) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->Publish("orders", {"old"}));
  Pass(absl::Minutes(5));
  ASSERT_OK(client_->Publish("orders", {"new"}));

  Pass(absl::Seconds(280));
  EXPECT_EQ(Unacked("billing"), 2);
  Pass(absl::Seconds(10));
  EXPECT_EQ(Unacked("billing"), 1);
  EXPECT_THAT(PullData("billing"), ElementsAre("new"));
}

TEST_F(Retention, AStragglerBehindAckedMessagesExpires) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->Publish("orders", {"straggler"}));
  Pass(absl::Minutes(5));
  ASSERT_OK(client_->Publish("orders", {"acked", "kept"}));
  ASSERT_OK(client_->Ack("billing", {Pull("billing").at(1)}));

  Pass(absl::Minutes(6));
  EXPECT_EQ(client_->Backlog("billing").value().bytes(), 2 + std::string("kept").size());
  EXPECT_THAT(PullData("billing"), ElementsAre("kept"));
}

TEST_F(Retention, ExpiredMessagesAreCountedOnceAndAckedOnesAreNot) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->Publish("orders", {"leased", "acked", "leased too"}));
  const Received leased = Pull("billing");
  ASSERT_OK(client_->Ack("billing", {leased.at(1)}));
  ASSERT_OK(client_->Publish("orders", {"never delivered"}));
  Pass(absl::Minutes(11));
  ASSERT_OK(client_->Ack("billing", leased));
  ASSERT_OK(Restart());

  const v1::RegionBacklog figures = Figures("billing");
  EXPECT_EQ(figures.messages(), 0);
  EXPECT_EQ(figures.totals().ShortDebugString(), "received: 4 acked: 1 expired: 3");
}

TEST_F(Retention, DetachingGivesTheSpaceBackForGood) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", "retain_acked_messages: true"));
  PublishPlenty();
  ASSERT_OK(client_->Detach("billing"));
  ASSERT_OK(client_->Publish("orders", {"later"}));
  Pass(absl::ZeroDuration());
  EXPECT_LT(SegmentBytes(), kFewSegments);

  ASSERT_OK(Restart());
  EXPECT_EQ(Unacked("billing"), 0);
  EXPECT_TRUE(absl::IsFailedPrecondition(client_->PullAll("billing").status()));
}

TEST_F(Retention, EachSubscriptionHasItsOwnLimit) {
  ASSERT_OK(client_->CreateSubscription("brief", "orders", kTenMinutes));
  ASSERT_OK(client_->CreateSubscription("patient", "orders"));
  ASSERT_OK(client_->Publish("orders", {"order"}));
  Pass(6 * kDay);
  EXPECT_THAT(PullData("brief"), IsEmpty());
  EXPECT_THAT(PullData("patient"), ElementsAre("order"));
  Pass(kDay);
  EXPECT_THAT(PullData("patient"), IsEmpty());
}

TEST_F(Retention, ARaisedLimitHoldsAtOnce) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->Publish("orders", {"order"}));
  // The old limit passes after the update, and before a checkpoint has that.
  Pass(absl::Seconds(594.5));
  ASSERT_OK(client_->Publish("orders", {"starts a checkpoint"}));
  broker_->RunFor(absl::Milliseconds(250));
  ASSERT_OK(client_->SetRetention("billing", kDay));
  Pass(absl::ZeroDuration());
  EXPECT_EQ(Unacked("billing"), 2);
}

TEST_F(Retention, ASeekToASnapshotBringsBackNothingOlderThanTheLimit) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->CreateSnapshot("before", "billing"));
  ASSERT_OK(client_->Publish("orders", {"order"}));
  Pass(absl::Hours(1));
  ASSERT_OK(client_->Seek("billing", "before", "too-old"));
  Pass(absl::ZeroDuration());
  EXPECT_EQ(Unacked("billing"), 0);

  ASSERT_OK(client_->SetRetention("billing", kDay));
  ASSERT_OK(client_->Seek("billing", "before", "again"));
  Pass(absl::ZeroDuration());
  EXPECT_THAT(PullData("billing"), ElementsAre("order"));
}

TEST_F(Retention, MessagesExpireWhileTheBrokerIsDown) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->Publish("orders", {"order"}));
  ASSERT_OK(Restart(absl::Hours(1)));
  Pass(absl::ZeroDuration());
  EXPECT_THAT(PullData("billing"), IsEmpty());
}

TEST_F(Retention, AClockThatStepsBackExpiresNothingEarly) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  ASSERT_OK(client_->Publish("orders", {"first"}));
  broker_->scheduler().MoveWallClock(-absl::Hours(1));
  ASSERT_OK(client_->Publish("orders", {"second"}));
  broker_->scheduler().MoveWallClock(absl::Hours(1));
  Pass(absl::Minutes(5));
  EXPECT_THAT(PullData("billing"), ElementsAre("first", "second"));
}

TEST_F(Retention, ExpiredMessagesGiveTheirSpaceBack) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTenMinutes));
  PublishPlenty();
  Pass(absl::Minutes(11));
  EXPECT_LT(SegmentBytes(), kFewSegments);
}

TEST_F(Retention, StragglersKeepOnlyTheirOwnSpace) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders"));
  ASSERT_OK(client_->CreateTopic("audit"));
  ASSERT_OK(client_->CreateSubscription("unread", "audit"));
  for (int i = 0; i < 40; ++i) {
    ASSERT_OK(client_->Publish("audit", {"small"}));
    ASSERT_OK(client_->Publish("orders", {std::string(SimulatedBroker::kSegmentBytes, 'x')}));
  }
  AckAll("billing");
  Pass(absl::ZeroDuration());
  EXPECT_LT(SegmentBytes(), kFewSegments);
  ASSERT_OK(Restart());
  EXPECT_EQ(PullData("unread"), std::vector<std::string>(40, "small"));
}

TEST_F(Retention, DeletingTheLastSubscriptionGivesTheSpaceBack) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders"));
  PublishPlenty();
  ASSERT_OK(client_->DeleteTopic("orders"));
  Pass(absl::ZeroDuration());
  EXPECT_EQ(Pull("billing").size(), 60);

  ASSERT_OK(client_->DeleteSubscription("billing"));
  Pass(absl::ZeroDuration());
  EXPECT_LT(SegmentBytes(), kFewSegments);
}

TEST_F(Retention, ASnapshotKeepsMessagesUntilTheOldestIsSevenDaysOld) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders"));
  PublishPlenty();
  Pass(2 * kDay);
  ASSERT_OK(client_->CreateSnapshot("before", "billing"));
  AckAll("billing");

  Pass(5 * kDay - absl::Minutes(10));
  ASSERT_OK(client_->Seek("billing", "before", "undo"));
  EXPECT_EQ(Unacked("billing"), 60);
  AckAll("billing");

  Pass(absl::Minutes(15));
  EXPECT_TRUE(absl::IsNotFound(client_->GetSnapshot("before")));
  EXPECT_LT(SegmentBytes(), kFewSegments);
}

TEST_F(Retention, AckedMessagesAreRetainedOnlyForTheLimit) {
  const absl::Time start = Now();
  ASSERT_OK(client_->CreateSubscription("billing", "orders",
                                        absl::StrCat(kTenMinutes, " retain_acked_messages: true")));
  ASSERT_OK(client_->Publish("orders", {"old"}));
  Pass(absl::Minutes(6));
  ASSERT_OK(client_->Publish("orders", {"new"}));
  AckAll("billing");

  Pass(absl::Minutes(6));
  ASSERT_OK(client_->Seek("billing", start, "replay"));
  EXPECT_THAT(PullData("billing"), ElementsAre("new"));
}

TEST_F(Retention, ATopicRetainsMessagesForSubscriptionsToCome) {
  const absl::Time start = Now();
  ASSERT_OK(client_->CreateTopic("history", "message_retention_duration { seconds: 86400 }"));
  ASSERT_OK(client_->Publish("history", {"early"}));
  Pass(absl::Hours(1));
  ASSERT_OK(client_->CreateSubscription("late", "history", kTenMinutes));
  ASSERT_OK(client_->Seek("late", start, "replay"));
  Pass(absl::Hours(1));
  EXPECT_THAT(PullData("late"), ElementsAre("early"));
}

using Expiration = BrokerFixture;
constexpr char kTwoDays[] =
    "expiration_policy { ttl { seconds: 172800 } } message_retention_duration { seconds: 600 }";

TEST_F(Expiration, OnlyAnIdleSubscriptionExpires) {
  ASSERT_OK(client_->CreateSubscription("idle", "orders", kTwoDays));
  ASSERT_OK(client_->CreateSubscription("used", "orders", kTwoDays));
  ASSERT_OK(client_->CreateSubscription("lasting", "orders", "expiration_policy {}"));
  Pass(kDay + absl::Hours(23));
  EXPECT_TRUE(Passes(client_->GetSubscription("idle")));
  Pull("used");

  Pass(kDay);
  EXPECT_TRUE(absl::IsNotFound(client_->GetSubscription("idle")));
  EXPECT_TRUE(Passes(client_->GetSubscription("used")));
  Pass(400 * kDay);
  EXPECT_TRUE(Passes(client_->GetSubscription("lasting")));
}

TEST_F(Expiration, AnOpenStreamCountsAsUse) {
  ASSERT_OK(client_->CreateSubscription("streamed", "orders", kTwoDays));
  Received received;
  const HangUp hang_up = Subscribe("streamed", received);
  for (int day = 0; day < 5; ++day) Pass(kDay);
  EXPECT_TRUE(Passes(client_->GetSubscription("streamed")));

  hang_up();
  for (int day = 0; day < 4; ++day) Pass(kDay);
  EXPECT_TRUE(absl::IsNotFound(client_->GetSubscription("streamed")));
}

TEST_F(Expiration, ASnapshotOutlivesItsExpiredSourceAndThenExpiresToo) {
  ASSERT_OK(client_->CreateSubscription("idle", "orders", kTwoDays));
  ASSERT_OK(client_->Publish("orders", {"order"}));
  ASSERT_OK(client_->CreateSnapshot("before", "idle"));
  Pass(3 * kDay);
  ASSERT_TRUE(absl::IsNotFound(client_->GetSubscription("idle")));

  ASSERT_OK(client_->CreateSubscription("heir", "orders"));
  ASSERT_OK(client_->Seek("heir", "before", "in time"));
  EXPECT_THAT(PullData("heir"), ElementsAre("order"));
  Pass(4 * kDay + absl::Minutes(2));
  EXPECT_TRUE(absl::IsNotFound(client_->Seek("heir", "before", "too late").status()));
}

TEST_F(Expiration, UseIsRememberedAcrossARestart) {
  ASSERT_OK(client_->CreateSubscription("used", "orders", kTwoDays));
  Pass(kDay);
  Pull("used");
  Pass(absl::Minutes(2));
  ASSERT_OK(Restart());
  Pass(kDay + absl::Hours(12));
  EXPECT_TRUE(Passes(client_->GetSubscription("used")));
}

TEST_F(Expiration, SubscribersGetTimeToComeBackAfterALongOutage) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders", kTwoDays));
  ASSERT_OK(Restart(10 * kDay));
  Pass(absl::Minutes(30));
  EXPECT_TRUE(Passes(client_->GetSubscription("billing")));
}

}  // namespace
}  // namespace tidings
