#include "broker/simulation/cluster_fixture.h"

namespace tidings {
namespace {

using testing::ElementsAre;

class VolumeLoss : public ClusterFixture {
 protected:
  void PublishThree() {
    for (const char* data : {"first", "second", "third"})
      ASSERT_OK(At(0).Publish("orders", {data}));
  }

  void StopAll() {
    for (const int node : cluster_.RunningNodes()) cluster_.Stop(node, Death::kKill);
  }

  uint64_t ClusterId(int node) { return cluster_.broker(node)->node().cluster_id(); }
};

// With and without a checkpoint, since only the entries after one are replayed.
class DamageOnTwo : public VolumeLoss, public testing::WithParamInterface<absl::Duration> {};
INSTANTIATE_TEST_SUITE_P(After, DamageOnTwo,
                         testing::Values(absl::Milliseconds(60), absl::Seconds(3)));

TEST_P(DamageOnTwo, LosesNothingEvenWithoutTheThird) {
  cluster_.RunFor(absl::Seconds(3));
  ASSERT_OK(At(0).Publish("orders", {"starts a checkpoint"}));
  cluster_.RunFor(absl::Milliseconds(400));
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.RunFor(GetParam());
  StopAll();
  ASSERT_NO_FATAL_FAILURE(Damage(cluster_.image(0), "first"));
  ASSERT_NO_FATAL_FAILURE(Damage(cluster_.image(1), "third"));

  ASSERT_OK(cluster_.Start(0));
  ASSERT_OK(cluster_.Start(1));
  cluster_.RunFor(absl::Milliseconds(1500));
  EXPECT_THAT(PullData(0), ElementsAre("first", "second", "starts a checkpoint", "third"));
  EXPECT_EQ(cluster_.set_asides(), 0);
}

TEST_F(VolumeLoss, DamageIsRepairedBeforeAnyoneReadsIt) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.RunFor(absl::Seconds(3));
  cluster_.Stop(1, Death::kKill);
  ASSERT_NO_FATAL_FAILURE(Damage(cluster_.image(1), "second"));
  ASSERT_OK(cluster_.Start(1));

  EXPECT_TRUE(Eventually([&] { return cluster_.broker(1)->node().repairs().repaired == 1; }));
}

TEST_F(VolumeLoss, DamageIsRepairedSoonAfterASoundCopyIsBack) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.RunFor(absl::Seconds(3));
  StopAll();
  ASSERT_NO_FATAL_FAILURE(Damage(cluster_.image(1), "second"));
  ASSERT_OK(cluster_.Start(1));
  cluster_.RunFor(absl::Seconds(10));
  ASSERT_OK(cluster_.Start(0));

  EXPECT_TRUE(Eventually([&] { return cluster_.broker(1)->node().repairs().repaired == 1; }));
}

TEST_F(VolumeLoss, AFilterHoldsForARecordThatASeekCouldNotRead) {
  ASSERT_OK(At(0).CreateSnapshot("start", "billing"));
  ASSERT_OK(At(0).CreateSubscription("red", "orders", "filter: 'attributes:red'"));
  Messages messages = Keyed("", {"plain one", "red one", "plain two"});
  (*messages[1].mutable_attributes())["red"] = "";
  ASSERT_OK(At(0).PublishMessages("orders", messages));
  cluster_.RunFor(absl::Seconds(3));
  StopAll();
  for (const int node : {0, 1}) {
    ASSERT_NO_FATAL_FAILURE(Damage(cluster_.image(node), "plain one"));
    ASSERT_OK(cluster_.Start(node));
  }
  ASSERT_OK(At(0).Seek("red", "start", "back"));

  ASSERT_NO_FATAL_FAILURE(StartAndSettle({2}));
  cluster_.RunFor(absl::Seconds(15));
  EXPECT_THAT(DataOf(At(0).PullAll("red").value()), ElementsAre("red one"));
  EXPECT_EQ(At(0).Backlog("red").value().messages(), 1);
}

TEST_F(VolumeLoss, ARefillDoesNotCopyTheLeadersDamage) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.RunFor(absl::Seconds(3));
  const int leader = Leader();
  const int emptied = (leader + 1) % 3;
  ASSERT_NO_FATAL_FAILURE(Damage(cluster_.broker(leader)->disk().image(), "second"));
  cluster_.Stop(emptied, Death::kKill);
  cluster_.image(emptied) = SimulatedBroker::EmptyImage();
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({emptied}));
  cluster_.RunFor(absl::Seconds(2));

  const uint64_t cluster = ClusterId(emptied);
  StopAll();
  ASSERT_OK(cluster_.Start(emptied, cluster));
  EXPECT_THAT(PullData(emptied), ElementsAre("first", "second", "third"));
}

TEST_F(VolumeLoss, ARecordThatIsDamagedEverywhereHoldsUpNoRefill) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.RunFor(absl::Seconds(3));
  StopAll();
  for (const int node : {0, 1}) ASSERT_NO_FATAL_FAILURE(Damage(cluster_.image(node), "second"));
  cluster_.image(2) = SimulatedBroker::EmptyImage();
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({0, 1, 2}));

  EXPECT_THAT(PullData(2), ElementsAre("first", "third"));
  EXPECT_EQ(At(2).Backlog("billing").value().messages(), 3);
}

TEST_F(VolumeLoss, DamagedDataIsKeptUntilItsReplacementHasCaughtUp) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.Stop(2, Death::kKill);
  cluster_.image(2).Remove("/data/index/CURRENT");
  Isolate(2);
  ASSERT_OK(cluster_.Start(2));
  const auto is_kept = [&] {
    return cluster_.broker(2)->disk().image().Find("/data/damaged-1") != nullptr;
  };
  cluster_.RunFor(absl::Seconds(10));
  EXPECT_TRUE(is_kept());

  cluster_.network().Heal();
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({}));
  EXPECT_TRUE(Eventually([&] { return !is_kept(); }));
  EXPECT_TRUE(Passes(CheckReplicasAgree(cluster_)));
}

TEST_F(VolumeLoss, TwoEmptyVolumesDoNotOutvoteTheThird) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  StopAll();
  for (const int node : {0, 1}) cluster_.image(node) = SimulatedBroker::EmptyImage();
  for (const int node : {0, 1, 2}) ASSERT_OK(cluster_.Start(node));
  cluster_.RunFor(absl::Seconds(10));

  for (const int node : {0, 1, 2}) {
    EXPECT_EQ(At(node).CreateTopic("new").code(), absl::StatusCode::kUnavailable);
  }

  const uint64_t cluster = ClusterId(2);
  cluster_.Stop(2, Death::kKill);
  ASSERT_OK(cluster_.Start(2, cluster));
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({}));
  EXPECT_THAT(PullData(0), ElementsAre("first", "second", "third"));
  EXPECT_TRUE(Passes(CheckReplicasAgree(cluster_)));
}

TEST_F(VolumeLoss, DamagedVolumesFoundNoEmptyCluster) {
  StopAll();
  for (const int node : {0, 1, 2}) {
    cluster_.image(node).Remove("/data/index/CURRENT");
    ASSERT_OK(cluster_.Start(node));
  }
  cluster_.RunFor(absl::Seconds(10));

  EXPECT_EQ(ClusterId(0), 0);
}

TEST_F(VolumeLoss, ASurvivorActsOnceAndIgnoresItsOldCluster) {
  ASSERT_NO_FATAL_FAILURE(PublishThree());
  cluster_.RunFor(absl::Milliseconds(100));
  const uint64_t old_cluster = ClusterId(0);
  StopAll();
  ASSERT_OK(cluster_.Start(1, old_cluster));
  ASSERT_OK(At(1).Publish("orders", {"fourth"}));
  const uint64_t new_cluster = ClusterId(1);

  cluster_.Stop(1, Death::kPowerLoss);
  ASSERT_OK(cluster_.Start(1, old_cluster));
  ASSERT_OK(cluster_.Start(0));
  cluster_.RunFor(absl::Seconds(5));

  EXPECT_EQ(ClusterId(1), new_cluster);
  EXPECT_EQ(Describe(1).brokers_size(), 1);
  EXPECT_EQ(ClusterId(0), old_cluster);
  EXPECT_FALSE(cluster_.broker(0)->node().is_ready());
  EXPECT_THAT(PullData(1), ElementsAre("first", "fourth", "second", "third"));
}

TEST_F(VolumeLoss, ASurvivorIsNotReadyBesideAWorkingMajority) {
  const uint64_t cluster = ClusterId(1);
  cluster_.Stop(1, Death::kKill);
  ASSERT_OK(cluster_.Start(1, cluster));
  cluster_.RunFor(absl::Seconds(2));

  EXPECT_FALSE(cluster_.broker(1)->node().is_ready());
  EXPECT_TRUE(cluster_.broker(0)->node().is_ready());
}

TEST_F(VolumeLoss, ASurvivorThatWasBeingRefilledKeepsItsNewMessages) {
  const int behind = (Leader() + 1) % 3;
  const uint64_t cluster = ClusterId(behind);
  cluster_.Stop(behind, Death::kKill);
  for (int i = 0; i < 20; ++i) ASSERT_OK(At(Leader()).Publish("orders", {std::string(3000, 'x')}));
  ASSERT_OK(cluster_.Start(behind));
  SimulatedBroker& broker = *cluster_.broker(behind);
  ASSERT_TRUE(broker.RunUntil([&] {
    RowIterator records = broker.volume().database().Rows(Key(Table::kRecords));
    records.Seek(Key(Table::kRecords));
    return records.Valid();
  }));
  ASSERT_TRUE(broker.node().groups()[1]->machine().IsPrepared());
  StopAll();

  ASSERT_OK(cluster_.Start(behind, cluster));
  ASSERT_OK(At(behind).Publish("orders", {"new"}));
  cluster_.RunFor(absl::Seconds(3));
  StopAll();
  ASSERT_OK(cluster_.Start(behind));
  EXPECT_THAT(PullData(behind), ElementsAre("new"));
}

TEST_F(VolumeLoss, ASurvivorWithoutAShardStillHasEveryResource) {
  ASSERT_OK(At(0).CreateSnapshot("before", "billing"));
  ASSERT_NO_FATAL_FAILURE(StartAndSettle({3}));
  ASSERT_EQ(Describe(3).brokers(3).replicas(), 0);
  const uint64_t cluster = ClusterId(3);
  StopAll();
  ASSERT_OK(cluster_.Start(3, cluster));

  ASSERT_OK(At(3).Publish("orders", {"order"}));
  ASSERT_OK(At(3).Ack("billing", At(3).PullAll("billing").value()));
  ASSERT_OK(At(3).Seek("billing", "before", "undo"));
  EXPECT_THAT(PullData(3), ElementsAre("order"));
}

}  // namespace
}  // namespace tidings
