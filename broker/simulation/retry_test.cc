#include "broker/simulation/broker_fixture.h"
#include "broker/simulation/features.h"

namespace tidings {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pointwise;

class Retry : public BrokerFixture {
 protected:
  // Nacks the one message that a stream gets, and gives the seconds until it came again.
  std::vector<double> Backoffs(const std::string& policy, size_t count) {
    EXPECT_TRUE(Passes(client_->CreateSubscription("billing", "orders", policy)));
    EXPECT_TRUE(Passes(client_->Publish("orders", {"order"})));
    Subscribe("billing", received_);
    broker_->RunUntil([&] { return !received_.empty(); });
    std::vector<double> seconds;
    while (seconds.size() < count && !received_.empty()) {
      const absl::Time nacked_at = Now();
      EXPECT_TRUE(Passes(client_->SetDeadline("billing", std::exchange(received_, {}), 0)));
      for (int minute = 0; minute < 11; ++minute) {
        broker_->RunUntil([&] { return !received_.empty(); });
      }
      seconds.push_back(absl::ToDoubleSeconds(Now() - nacked_at));
    }
    return seconds;
  }

  Received received_;
};

TEST_F(Retry, ComesAtOnceWithoutAPolicy) {
  EXPECT_THAT(Backoffs("", 3), Pointwise(DoubleNear(0.1), {0, 0, 0}));
}

TEST_F(Retry, DoublesFromTenSecondsToTenMinutesByDefault) {
  EXPECT_THAT(Backoffs("retry_policy {}", 8),
              Pointwise(DoubleNear(0.2), {10, 20, 40, 80, 160, 320, 600, 600}));
}

TEST_F(Retry, GrowsFromAMinimumOfZero) {
  EXPECT_THAT(Backoffs("retry_policy { minimum_backoff {} maximum_backoff { seconds: 3 } }", 8),
              Pointwise(DoubleNear(0.15), {0.0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.0, 3.0}));
}

TEST_F(Retry, StaysAtItsMaximumAfterManyFailures) {
  const std::vector<double> seconds = Backoffs(
      "retry_policy { minimum_backoff { seconds: 1 } maximum_backoff { seconds: 1 } }", 300);
  EXPECT_THAT(seconds, Pointwise(DoubleNear(0.2), std::vector<double>(300, 1)));
}

TEST_F(Retry, ManyDelayedMessagesHoldUpNoOther) {
  ASSERT_OK(client_->CreateSubscription("billing", "orders",
                                        "retry_policy { minimum_backoff { seconds: 600 } }"));
  for (int round = 0; round < 3; ++round) {
    ASSERT_OK(client_->Publish("orders", std::vector<std::string>(1000, "failing")));
    ASSERT_OK(client_->SetDeadline("billing", Pull("billing"), 0));
  }
  ASSERT_OK(client_->Publish("orders", {"sound"}));
  EXPECT_THAT(PullData("billing"), ElementsAre("sound"));
  EXPECT_EQ(Figures("billing").delayed_messages(), 3000);
}

class DeadLetter : public BrokerFixture {
 protected:
  void SetUp() override {
    BrokerFixture::SetUp();
    ASSERT_NO_FATAL_FAILURE(CreateGraveyard("graveyard"));
    ASSERT_OK(
        client_->CreateSubscription("billing", "orders", Features{.max_attempts = 5}.Settings()));
    ASSERT_OK(client_->Publish("orders", {"poison"}));
  }

  void CreateGraveyard(const std::string& id) {
    ASSERT_OK(client_->CreateTopic(Features::kDeadLetterTopic));
    ASSERT_OK(client_->CreateSubscription(id, Features::kDeadLetterTopic));
  }

  // Gives each attempt's number.
  std::vector<int> Nack(int times) {
    std::vector<int> attempts;
    for (int i = 0; i < times; ++i) {
      const Received one = Pull("billing");
      if (one.empty()) break;
      attempts.push_back(one[0].delivery_attempt());
      EXPECT_TRUE(Passes(client_->SetDeadline("billing", one, 0)));
    }
    return attempts;
  }

  std::string MissingTopic() {
    broker_->RunFor(absl::Seconds(1));
    return client_->Reports()["billing"].missing_dead_letter_topic();
  }
};

TEST_F(DeadLetter, IsForwardedWhenTheLastLeaseEndsWithNobodyPulling) {
  ASSERT_THAT(Nack(4), ElementsAre(1, 2, 3, 4));
  ASSERT_EQ(client_->Pull("billing", 1).value().size(), 1);
  broker_->RunFor(absl::Seconds(9));
  EXPECT_EQ(Unacked("graveyard"), 0);

  broker_->RunFor(absl::Seconds(1));
  EXPECT_EQ(Unacked("graveyard"), 1);
  EXPECT_EQ(Figures("billing").totals().ShortDebugString(), "received: 1 dead_lettered: 1");
}

TEST_F(DeadLetter, NeedsDeliveriesAndNotJustTime) {
  Pass(absl::Hours(24));
  EXPECT_THAT(Nack(9), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(PullData("graveyard"), ElementsAre("poison"));
}

TEST_F(DeadLetter, StaysWhileItsTopicIsMissing) {
  EXPECT_EQ(MissingTopic(), "");
  ASSERT_OK(client_->DeleteTopic(Features::kDeadLetterTopic));
  EXPECT_EQ(MissingTopic(), TopicName(Features::kDeadLetterTopic));
  EXPECT_THAT(Nack(7), ElementsAre(1, 2, 3, 4, 5, 6, 7));
  EXPECT_EQ(Unacked("billing"), 1);

  ASSERT_NO_FATAL_FAILURE(CreateGraveyard("new-graveyard"));
  EXPECT_EQ(MissingTopic(), "");
  Nack(1);
  EXPECT_THAT(PullData("new-graveyard"), ElementsAre("poison"));
  EXPECT_THAT(PullData("graveyard"), IsEmpty());
  EXPECT_EQ(Unacked("billing"), 0);
}

TEST_F(DeadLetter, IsNotMadeOfAMessageThatOutlivesItsRetention) {
  ASSERT_THAT(Nack(4), ElementsAre(1, 2, 3, 4));
  Pass(absl::Hours(8 * 24));
  EXPECT_EQ(Figures("billing").totals().ShortDebugString(), "received: 1 expired: 1");
  EXPECT_EQ(Unacked("graveyard"), 0);
}

TEST_F(DeadLetter, IsInOnePlaceOrBothAfterAPowerLossAtAnyMoment) {
  ASSERT_THAT(Nack(4), ElementsAre(1, 2, 3, 4));
  const Received last = Pull("billing");
  std::mt19937_64 random(1);
  std::vector<DiskImage> images;
  observer_ = [&](auto, const auto&) {
    for (int i = 0; i < 3; ++i) images.push_back(image().AfterPowerLoss(random));
    return SimulatedDisk::Outcome::kDone;
  };
  ASSERT_OK(client_->SetDeadline("billing", last, 0));
  ASSERT_EQ(Unacked("billing"), 0);
  observer_ = nullptr;

  ASSERT_GE(images.size(), 3 * 4);  // The publish and the ack are each written and synced.
  for (DiskImage& after_loss : images) {
    ASSERT_OK(Start({.now = Now(), .image = std::move(after_loss)}));
    EXPECT_GE(Unacked("billing") + Unacked("graveyard"), 1);
  }
}

}  // namespace
}  // namespace tidings
