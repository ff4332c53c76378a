#include "broker/simulation/cluster_fixture.h"

namespace tidings {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
constexpr absl::StatusCode kUnavailable = absl::StatusCode::kUnavailable;

using Outage = ClusterFixture;

TEST_F(Outage, AnIdleClusterWritesNothing) {
  cluster_.RunFor(absl::Seconds(3));
  int changes = 0;
  cluster_.disk_observer = [&](int, auto, const auto&) {
    ++changes;
    return SimulatedDisk::Outcome::kDone;
  };
  cluster_.RunFor(absl::Minutes(2));
  EXPECT_EQ(changes, 0);
}

// Its publisher may have sent it again and gone on, so it would be out of order.
TEST_F(Outage, APublishThatIsCancelledWhileItWaitsForALeaderIsDropped) {
  const int cut_off = (Leader() + 1) % 3;
  Isolate(cut_off);
  cluster_.RunFor(absl::Seconds(2));
  At(cut_off).Publish("orders", {"cancelled"}, [](const auto&) {});
  cluster_.RunFor(absl::Milliseconds(200));
  cluster_.broker(cut_off)->CancelCalls();
  At(cut_off).Publish("orders", {"awaited"}, [](const auto&) {});

  cluster_.network().Heal();
  cluster_.RunFor(absl::Seconds(5));
  EXPECT_THAT(PullData(cut_off), ElementsAre("awaited"));
}

TEST_F(Outage, ACallWaitsOutAnElection) {
  const int leader = Leader();
  cluster_.Stop(leader, Death::kKill);
  cluster_.RunFor(absl::Milliseconds(5));

  ASSERT_OK(At((leader + 1) % 3).Publish("orders", {"order"}));
  EXPECT_THAT(PullData((leader + 2) % 3), ElementsAre("order"));
}

TEST_F(Outage, ADeposedLeaderNeitherConfirmsNorDeliversNorReports) {
  ASSERT_OK(At(0).Publish("orders", {"early"}));
  const int leader = Leader();
  Isolate(leader);

  EXPECT_EQ(At(leader).Publish("orders", {"doomed"}).code(), kUnavailable);
  EXPECT_EQ(At(leader).PullAll("billing").status().code(), kUnavailable);
  EXPECT_EQ(At(leader).GetSubscription("billing").code(), kUnavailable);
  EXPECT_FALSE(At(leader).Backlog("billing").has_value());
  EXPECT_FALSE(cluster_.broker(leader)->node().is_ready());

  cluster_.network().Heal();
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({}));
  EXPECT_THAT(PullData(leader), ElementsAre("early"));
}

TEST_F(Outage, WithoutAMajorityACallIsRefusedBeforeItsDeadline) {
  cluster_.Stop(1, Death::kKill);
  cluster_.Stop(2, Death::kKill);
  cluster_.RunFor(absl::Seconds(2));
  cluster_.broker(0)->SetCallTimeout(absl::Seconds(2));
  const absl::Duration start = cluster_.scheduler().uptime();

  EXPECT_TRUE(Fails(At(0).Publish("orders", {"order"}), "majority", kUnavailable));
  EXPECT_LT(cluster_.scheduler().uptime() - start, absl::Seconds(2));
}

TEST_F(Outage, APublishThatTheNextLeaderDropsIsMadeAgainOnce) {
  const int leader = Leader();
  Isolate(leader);
  std::optional<absl::Status> outcome;
  At(leader).Publish("orders", {"order"},
                     [&](const auto& response) { outcome = response.status(); });
  ASSERT_TRUE(Eventually([&] { return cluster_.LeaderOf(kShard).value_or(leader) != leader; }));
  cluster_.network().Heal();

  ASSERT_TRUE(Eventually([&] { return outcome.has_value(); }));
  ASSERT_OK(*outcome);
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({}));
  EXPECT_THAT(PullData(leader), ElementsAre("order"));
}

TEST_F(Outage, ABrokerThatComesBackDeposesNobody) {
  const uint64_t term = Describe(0).groups(1).term();
  const int follower = (Leader() + 1) % 3;
  Isolate(follower);
  cluster_.RunFor(absl::Seconds(20));
  cluster_.network().Heal();

  ASSERT_NO_FATAL_FAILURE(StartAndSettle({}));
  EXPECT_EQ(Describe(0).groups(1).term(), term);
}

TEST_F(Outage, ABrokerThatStaysAwayFillsNoDiskAndIsRefilled) {
  cluster_.Stop(2, Death::kPowerLoss);
  ASSERT_TRUE(Eventually(
      [&] { return Describe(0).groups(1).has_leader() && !Describe(0).brokers(2).reachable(); }));
  for (int i = 0; i < 100; ++i) {
    ASSERT_OK(At(0).Publish("orders", {std::string(3000, 'x')}));
    ASSERT_OK(At(1).Ack("billing", At(0).PullAll("billing").value()));
  }
  ASSERT_OK(At(0).Publish("orders", {"kept"}));
  cluster_.RunFor(absl::Seconds(3));

  size_t bytes = 0;
  ForEachSegment(cluster_.broker(0)->disk().image(),
                 [&](auto& segment) { bytes += segment.size(); });
  EXPECT_LE(bytes, 3 * SimulatedBroker::kSegmentBytes);
  EXPECT_TRUE(Describe(0).groups(1).under_replicated());

  ASSERT_NO_FATAL_FAILURE(StartAndSettle({2}));
  EXPECT_TRUE(Passes(CheckReplicasAgree(cluster_)));
}

TEST_F(Outage, AGroupWithoutAMajorityKeepsNoOtherGroupsSegments) {
  // The catalog's leader is left with an entry that it cannot commit.
  const int leader = cluster_.LeaderOf(GroupId::kCatalog).value();
  cluster_.network().tap = [](int, int, Packet& packet) {
    const auto envelope = Parcel{packet.header}.As<wire::Envelope>();
    const bool has_entries = envelope.kind() == wire::RAFT && !packet.payloads.empty();
    if (has_entries && envelope.group() == 0) packet.header = "\xff";
  };
  cluster_.broker(leader)->Send(
      "google.pubsub.v1.Publisher/CreateTopic",
      [] {
        pubsub::Topic topic;
        topic.set_name("projects/shop/topics/stuck");
        return topic;
      }(),
      [](const auto&) {});
  for (int i = 0; i < 60; ++i) {
    ASSERT_OK(At(0).Publish("orders", {std::string(3000, 'x')}));
    ASSERT_OK(At(1).Ack("billing", At(0).PullAll("billing").value()));
  }
  cluster_.RunFor(absl::Seconds(12));
  size_t bytes = 0;
  ForEachSegment(cluster_.broker(leader)->disk().image(),
                 [&](auto& segment) { bytes += segment.size(); });
  EXPECT_LE(bytes, 5 * SimulatedBroker::kSegmentBytes);

  const uint64_t last = cluster_.broker(leader)->node().groups()[0]->tail().last();
  ASSERT_LT(cluster_.broker(leader)->node().groups()[0]->applied_index(), last);
  cluster_.Stop(leader, Death::kPowerLoss);
  ASSERT_OK(cluster_.Start(leader));
  EXPECT_EQ(cluster_.broker(leader)->node().groups()[0]->tail().last(), last);
}

TEST_F(Outage, AFullBrokerThatComesBackDropsWhatWasAckedMeanwhile) {
  const int away = (Leader() + 1) % 3;
  const auto publish = [&] {
    for (int i = 0; i < 20; ++i)
      ASSERT_OK(At(Leader()).Publish("orders", {std::string(3000, 'x')}));
  };
  ASSERT_NO_FATAL_FAILURE(publish());
  cluster_.RunFor(absl::Seconds(2));
  cluster_.Stop(away, Death::kKill);
  ASSERT_OK(At(Leader()).Ack("billing", At(Leader()).PullAll("billing").value()));
  ASSERT_NO_FATAL_FAILURE(publish());
  ASSERT_OK(cluster_.Start(away));
  cluster_.broker(away)->disk().SetFreeBytes(1 << 20);
  cluster_.broker(away)->node().Checkpoint(nullptr);
  cluster_.RunFor(absl::Seconds(5));

  size_t bytes = 0;
  ForEachSegment(cluster_.broker(away)->disk().image(),
                 [&](auto& segment) { bytes += segment.size(); });
  EXPECT_LE(bytes, 3 * SimulatedBroker::kSegmentBytes);
  EXPECT_TRUE(Passes(At(Leader()).Publish("orders", {"not held up"})));

  // Left alone, it does not wait for what it has dropped.
  const uint64_t cluster = cluster_.broker(away)->node().cluster_id();
  for (const int node : {0, 1, 2}) cluster_.Stop(node, Death::kKill);
  ASSERT_OK(cluster_.Start(away, cluster));
  ASSERT_OK(At(away).Publish("orders", {"new"}));
  EXPECT_THAT(PullData(away), ElementsAre("new"));
  EXPECT_EQ(At(away).Backlog("billing").value().messages(), 1);
  EXPECT_EQ(At(away).Backlog("billing").value().bytes(), 5);
}

TEST_F(Outage, ReplicasAreMadeElsewhereAfterTenMinutes) {
  ASSERT_OK(At(0).Publish("orders", {"order"}));
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({3}));
  cluster_.Stop(1, Death::kPowerLoss);

  cluster_.RunFor(absl::Minutes(9));
  EXPECT_TRUE(Describe(0).groups(1).under_replicated());
  cluster_.RunFor(absl::Seconds(70));
  EXPECT_FALSE(Describe(0).groups(1).under_replicated());

  cluster_.Stop(0, Death::kKill);
  EXPECT_THAT(PullData(3), ElementsAre("order"));
}

TEST_F(Outage, AStoppingBrokerServesOnWhileAQuorumNeedsIt) {
  cluster_.Stop(0, Death::kKill);
  cluster_.Depart(2, absl::Minutes(2));
  cluster_.RunFor(absl::Seconds(30));
  ASSERT_NE(cluster_.broker(2), nullptr);
  ASSERT_OK(At(1).Publish("orders", {"order"}));

  ASSERT_OK(cluster_.Start(0));
  ASSERT_TRUE(Eventually([&] { return cluster_.broker(2) == nullptr; }));
  cluster_.RunFor(absl::Seconds(1));
  EXPECT_THAT(PullData(0), ElementsAre("order"));
}

TEST_F(Outage, OfTwoThatAreToldToStopOneStays) {
  cluster_.Depart(1, absl::Minutes(2));
  cluster_.Depart(2, absl::Minutes(2));
  cluster_.RunFor(absl::Seconds(10));
  EXPECT_THAT(cluster_.RunningNodes(), ElementsAre(0, 1));

  cluster_.Depart(0, absl::Minutes(2));
  cluster_.RunFor(absl::Seconds(4));
  EXPECT_THAT(cluster_.RunningNodes(), IsEmpty());
}

TEST_F(Outage, OneWrongClockExpiresNothing) {
  for (const int days : {40, -40}) {
    const int leader = Leader();
    cluster_.SetClockError(leader, absl::Hours(24 * days));
    ASSERT_OK(At(leader).Publish("orders", {absl::StrCat(days)}));
    cluster_.RunFor(absl::Seconds(10));

    // Straight after a start, it has no other clock to go by.
    cluster_.Stop(leader, Death::kKill);
    ASSERT_OK(cluster_.Start(leader));
    ASSERT_OK(At(leader).Publish("orders", {absl::StrCat(days, " again")}));
    cluster_.RunFor(absl::Seconds(10));
    cluster_.SetClockError(leader, absl::ZeroDuration());
  }
  EXPECT_THAT(PullData(0), ElementsAre("-40", "-40 again", "40", "40 again"));
}

TEST_F(Outage, AFullFollowerStopsPublishesOnlyWhileItIsThere) {
  ASSERT_OK(At(0).Publish("orders", {"early"}));
  const int leader = Leader();
  const int follower = (leader + 1) % 3;
  cluster_.broker(follower)->disk().SetFreeBytes(1 << 20);
  cluster_.RunFor(absl::Seconds(1));

  EXPECT_TRUE(Fails(At(leader).Publish("orders", {"refused"}),
                    absl::StrCat("broker ", follower, "'s disk is nearly full"), kUnavailable));
  ASSERT_OK(At(follower).Ack("billing", At(follower).PullAll("billing").value()));

  cluster_.Stop(follower, Death::kKill);
  cluster_.RunFor(absl::Seconds(1));
  ASSERT_OK(At(leader).Publish("orders", {"late"}));
  EXPECT_THAT(PullData(leader), ElementsAre("late"));
}

}  // namespace
}  // namespace tidings
