#include "broker/simulation/broker_fixture.h"

namespace tidings {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Lease : public BrokerFixture {
 protected:
  void SetUp() override {
    BrokerFixture::SetUp();
    ASSERT_OK(client_->CreateSubscription("billing", "orders", "ack_deadline_seconds: 60"));
    ASSERT_OK(client_->Publish("orders", {"order"}));
    first_ = Pull("billing");
    ASSERT_EQ(first_.size(), 1);
  }

  Received first_;
};

TEST_F(Lease, EndsAtTheAckDeadlineAndNotBefore) {
  broker_->RunFor(absl::Seconds(58));
  EXPECT_THAT(PullData("billing"), IsEmpty());
  broker_->RunFor(absl::Seconds(2));
  EXPECT_THAT(PullData("billing"), ElementsAre("order"));
}

TEST_F(Lease, OutlivesItsFirstDeadlineOnceExtended) {
  ASSERT_OK(client_->SetDeadline("billing", first_, 600));
  Pass(absl::Seconds(590));
  EXPECT_THAT(PullData("billing"), IsEmpty());
  Pass(absl::Seconds(10));
  EXPECT_THAT(PullData("billing"), ElementsAre("order"));
}

TEST_F(Lease, IgnoresTheWallClock) {
  broker_->scheduler().MoveWallClock(absl::Hours(1));
  Pass(absl::ZeroDuration());
  EXPECT_THAT(PullData("billing"), IsEmpty());
}

TEST_F(Lease, IsNotEndedByTheNackOfAnEarlierDelivery) {
  Pass(absl::Minutes(1));
  ASSERT_THAT(PullData("billing"), ElementsAre("order"));
  ASSERT_OK(client_->SetDeadline("billing", first_, 0));
  EXPECT_THAT(PullData("billing"), IsEmpty());
}

TEST_F(Lease, ALateAckStillCounts) {
  Pass(absl::Minutes(1));
  ASSERT_OK(client_->Ack("billing", first_));
  EXPECT_THAT(PullData("billing"), IsEmpty());
}

TEST_F(Lease, AnAckFromBeforeARestartStillCounts) {
  ASSERT_OK(Restart());
  ASSERT_OK(client_->Ack("billing", first_));
  EXPECT_THAT(PullData("billing"), IsEmpty());
}

TEST_F(Lease, OutlivesARestartOnceExtendedUnderExactlyOnce) {
  ASSERT_OK(client_->UpdateSubscription("billing", "enable_exactly_once_delivery",
                                        "enable_exactly_once_delivery: true"));
  ASSERT_OK(client_->SetDeadline("billing", first_, 100));
  ASSERT_OK(Restart());
  Pass(absl::Seconds(90));
  EXPECT_THAT(PullData("billing"), IsEmpty());
  EXPECT_TRUE(Passes(client_->Ack("billing", first_)));
}

TEST_F(Lease, AnAckFromBeforeASeekDoesNot) {
  ASSERT_OK(client_->CreateSnapshot("before", "billing"));
  ASSERT_OK(client_->Seek("billing", "before", "undo"));
  ASSERT_OK(client_->Ack("billing", first_));
  EXPECT_THAT(PullData("billing"), ElementsAre("order"));
}

}  // namespace
}  // namespace tidings
