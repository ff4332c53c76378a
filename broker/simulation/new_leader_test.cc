#include "broker/simulation/cluster_fixture.h"
#include "broker/simulation/features.h"

namespace tidings {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class NewLeader : public ClusterFixture {
 protected:
  void Create(const Features& features) {
    ASSERT_OK(At(0).CreateTopic(Features::kDeadLetterTopic));
    ASSERT_OK(At(0).CreateSubscription("graveyard", Features::kDeadLetterTopic));
    ASSERT_OK(At(0).CreateSubscription("work", "orders", features.Settings()));
  }

  Received Pull() { return At(0).PullAll("work").value(); }

  // Afterwards every replica has its state from an image, and none from the log.
  void RefillAll() {
    for (const int node : {0, 1, 2}) {
      cluster_.Stop(node, Death::kKill);
      cluster_.image(node) = SimulatedBroker::EmptyImage();
      cluster_.RunFor(absl::Seconds(1));
      for (int i = 0; i < 10; ++i) {
        ASSERT_OK(At((node + 1) % 3).Publish("padding", {std::string(4000, 'x')}));
      }
      ASSERT_NO_FATAL_FAILURE(StartAndSettle({node}));
    }
  }

  void SetUp() override {
    ClusterFixture::SetUp();
    ASSERT_OK(At(0).CreateTopic("padding"));
  }
};

TEST_F(NewLeader, KeepsAttemptsAndExactlyOnceLeasesThroughARefill) {
  Create({.exactly_once = true, .max_attempts = 5, .lease = absl::Seconds(90)});
  ASSERT_OK(At(0).Publish("orders", {"acked", "held", "left"}));
  const Received stale = Pull();
  ASSERT_OK(At(0).SetDeadline("work", stale, 0));
  ASSERT_OK(At(0).SetDeadline("work", Pull(), 0));
  const absl::Duration leased_at = cluster_.scheduler().uptime();
  const Received live = Pull();
  ASSERT_THAT(DataInOrder(live), ElementsAre("acked", "held", "left"));
  ASSERT_OK(At(0).Ack("work", {live[0]}));

  ASSERT_NO_FATAL_FAILURE(RefillAll());
  EXPECT_THAT(RefusedIn(At(1).Ack("work", {stale[1]})),
              ElementsAre(Pair(stale[1].ack_id(), kInvalidAckId)));
  ASSERT_OK(At(1).Ack("work", {live[0], live[1]}));
  cluster_.RunFor(leased_at + absl::Seconds(89) - cluster_.scheduler().uptime());
  EXPECT_THAT(Pull(), IsEmpty());

  cluster_.RunFor(absl::Seconds(10));
  const Received again = Pull();
  ASSERT_THAT(DataOf(again), ElementsAre("left"));
  EXPECT_EQ(again[0].delivery_attempt(), 4);
  EXPECT_TRUE(Passes(CheckReplicasAgree(cluster_)));
}

TEST_F(NewLeader, KeepsAKeyWithItsSubscriberThroughARefill) {
  Create({.filter = 2, .ordered = true, .lease = absl::Minutes(10)});
  ASSERT_OK(At(0).PublishMessages("orders", Keyed("key", {"1"})));
  const Received head = Pull();
  ASSERT_OK(At(1).PublishMessages("orders", Keyed("key", {"2", "3"})));
  ASSERT_OK(At(2).PublishMessages("orders", Keyed("other", {"free"})));

  ASSERT_NO_FATAL_FAILURE(RefillAll());
  EXPECT_THAT(DataOf(Pull()), ElementsAre("free"));
  ASSERT_OK(At(2).Ack("work", head));
  EXPECT_THAT(DataInOrder(Pull()), ElementsAre("2", "3"));
  EXPECT_TRUE(Passes(CheckReplicasAgree(cluster_)));
}

TEST_F(NewLeader, HonoursAnExtensionThatTheOldOneGranted) {
  Create({.exactly_once = true});
  ASSERT_OK(At(0).Publish("orders", {"order"}));
  const Received held = Pull();
  ASSERT_OK(At(0).SetDeadline("work", held, 40));
  const int old = Leader();
  cluster_.Stop(old, Death::kPowerLoss);

  cluster_.RunFor(absl::Seconds(38));
  EXPECT_THAT(At((old + 1) % 3).PullAll("work").value(), IsEmpty());
  EXPECT_TRUE(Passes(At((old + 2) % 3).Ack("work", held)));
}

TEST_F(NewLeader, ForwardsAnExactlyOnceMessageWhoseLastLeaseItInherited) {
  Create({.exactly_once = true, .max_attempts = 5});
  ASSERT_OK(At(0).Publish("orders", {"poison"}));
  for (int attempt = 1; attempt < 5; ++attempt) ASSERT_OK(At(0).SetDeadline("work", Pull(), 0));
  ASSERT_EQ(Pull().at(0).delivery_attempt(), 5);
  const int old = Leader();
  cluster_.Stop(old, Death::kKill);

  cluster_.RunFor(absl::Seconds(20));
  EXPECT_THAT(DataOf(At((old + 1) % 3).PullAll("graveyard").value()), ElementsAre("poison"));
  EXPECT_EQ(At((old + 1) % 3).Backlog("work").value().messages(), 0);
}

}  // namespace
}  // namespace tidings
