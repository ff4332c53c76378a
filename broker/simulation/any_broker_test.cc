#include "broker/simulation/cluster_fixture.h"

namespace tidings {
namespace {

using testing::ElementsAre;

class AnyBroker : public ClusterFixture {
 protected:
  AnyBroker() : ClusterFixture(/*shards=*/3) {}

  void Subscribe(int node, int window) {
    At(node).Subscribe("billing", window, [this, node](const auto& response) {
      ASSERT_OK(response);
      received_[node].insert(received_[node].end(), response->begin(), response->end());
    });
  }

  // It hears of no change to the catalog until the result goes.
  auto HoldBackCatalog(int node) {
    cluster_.network().tap = [node](int, int to, Packet& packet) {
      wire::Envelope envelope;
      ASSERT_TRUE(envelope.ParseFromString(packet.header));
      if (to == node && envelope.kind() == wire::RAFT && envelope.group() == 0)
        packet.header = "\xff";
    };
    return std::shared_ptr<void>(nullptr, [this](void*) { cluster_.network().tap = nullptr; });
  }

  int CatalogFollower() { return (cluster_.LeaderOf(GroupId::kCatalog).value() + 1) % 3; }

  std::map<int, Received> received_;
};

TEST_F(AnyBroker, StreamsOnDifferentBrokersShareEvenly) {
  for (const int node : {0, 1, 2}) Subscribe(node, 1000);
  cluster_.RunFor(absl::Seconds(1));
  for (int i = 0; i < 90; ++i) {
    ASSERT_OK(At(0).Publish("orders", {"order"}));
    cluster_.RunFor(absl::Milliseconds(100));
  }

  for (const int node : {0, 1, 2}) EXPECT_NEAR(received_[node].size(), 30, 6) << "broker " << node;
}

TEST_F(AnyBroker, CreditComesBackFromAnAckOnAThirdBroker) {
  Subscribe(0, 4);
  for (const int node : {0, 1, 2}) ASSERT_OK(At(node).Publish("orders", {"a", "b", "c"}));
  cluster_.RunFor(absl::Seconds(1));
  ASSERT_EQ(received_[0].size(), 4);

  ASSERT_OK(At(2).Ack("billing", {received_[0][0], received_[0][3]}));
  cluster_.RunFor(absl::Seconds(1));
  EXPECT_EQ(received_[0].size(), 6);
}

TEST_F(AnyBroker, LostPacketsNeitherWidenNorCloseAStreamsWindow) {
  Subscribe(0, 4);
  for (const int node : {0, 1, 2})
    ASSERT_OK(At(node).Publish("orders", std::vector<std::string>(9, "x")));
  cluster_.RunFor(absl::Seconds(1));
  ASSERT_EQ(received_[0].size(), 4);
  cluster_.network().tap = [](int, int to, Packet& packet) {
    const auto envelope = Parcel{packet.header}.As<wire::Envelope>();
    if (to == 0 && (envelope.kind() == wire::FEED_NEWS || envelope.kind() == wire::BACKLOG_REPORT))
      packet.header = "\xff";
  };
  cluster_.RunFor(absl::Seconds(1));
  EXPECT_EQ(received_[0].size(), 4);

  for (size_t acked = 0; acked < 12; acked += 4) {
    ASSERT_OK(At(1).Ack("billing", {received_[0].begin() + acked, received_[0].end()}));
    const auto lossy = std::exchange(cluster_.network().tap, nullptr);
    cluster_.RunFor(absl::Milliseconds(500));
    ASSERT_EQ(received_[0].size(), acked + 8);
    cluster_.network().tap = lossy;
  }
}

TEST_F(AnyBroker, ABrokerThatIsBehindNeverSaysNotFoundOfWhatExists) {
  const int behind = CatalogFollower();
  const int other = (behind + 1) % 3;
  {
    const auto held_back = HoldBackCatalog(behind);
    ASSERT_OK(At(other).DeleteSubscription("billing"));
    ASSERT_OK(At(other).DeleteTopic("orders"));
    ASSERT_OK(At(other).CreateTopic("orders"));
    ASSERT_OK(At(other).CreateSubscription("billing", "orders"));
    ASSERT_OK(At(other).CreateTopic("refunds"));
    ASSERT_OK(At(other).Publish("orders", {"order"}));
    const Received messages = At(other).PullAll("billing").value();

    for (const absl::Status& status :
         {At(behind).Publish("orders", {"x"}), At(behind).Publish("refunds", {"x"}),
          At(behind).PullAll("billing").status(), At(behind).Ack("billing", messages)}) {
      EXPECT_EQ(status.code(), absl::StatusCode::kUnavailable) << status;
    }
  }
  ASSERT_OK(At(behind).Publish("refunds", {"refund"}));
}

TEST_F(AnyBroker, MessagesFlowWhileTheCatalogHasNoLeader) {
  for (const int node : {0, 1, 2}) ASSERT_OK(At(node).GetSubscription("billing"));
  cluster_.network().tap = [](int, int, Packet& packet) {
    wire::Envelope envelope;
    ASSERT_TRUE(envelope.ParseFromString(packet.header));
    if (envelope.kind() == wire::RAFT && envelope.group() == 0) packet.header = "\xff";
  };
  ASSERT_TRUE(Eventually([&] { return !cluster_.LeaderOf(GroupId::kCatalog); }));

  ASSERT_OK(At(1).Publish("orders", {"order"}));
  const Received messages = At(2).PullAll("billing").value();
  EXPECT_THAT(DataOf(messages), ElementsAre("order"));
  ASSERT_OK(At(0).Ack("billing", messages));
}

TEST_F(AnyBroker, UseOnAnyBrokerKeepsASubscriptionFromExpiring) {
  const std::string settings =
      "expiration_policy { ttl { seconds: 172800 } } message_retention_duration { seconds: 600 }";
  ASSERT_OK(At(0).CreateSubscription("used", "orders", settings));
  ASSERT_OK(At(0).CreateSubscription("idle", "orders", settings));
  const auto pass = [&](absl::Duration duration) {
    for (const int node : {0, 1, 2}) {
      cluster_.SetClockError(node, cluster_.broker(node)->process().clock_error + duration);
    }
    cluster_.RunFor(absl::Seconds(1));
  };

  pass(absl::Hours(47));
  ASSERT_OK(At(CatalogFollower()).PullAll("used"));
  pass(absl::Hours(24));
  cluster_.RunFor(absl::Minutes(62));

  EXPECT_TRUE(Passes(At(0).GetSubscription("used")));
  EXPECT_TRUE(absl::IsNotFound(At(0).GetSubscription("idle")));
}

}  // namespace
}  // namespace tidings
