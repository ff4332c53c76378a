#include "broker/simulation/broker_fixture.h"
#include "broker/simulation/features.h"

namespace tidings {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

std::vector<std::string> Numbers(int first, int count) {
  std::vector<std::string> numbers;
  for (int i = 0; i < count; ++i) numbers.push_back(absl::StrCat(first + i));
  return numbers;
}

class Ordering : public BrokerFixture {
 protected:
  // So that a few hundred messages and keys are more than it keeps in memory.
  Ordering() {
    limits_ = {.open_keys = 10,
               .spans = 40,
               .most_spans_per_key = 4,
               .least_spans_per_key = 2,
               .look_ahead = 8};
  }

  void Create(Features features = {}) {
    features.ordered = true;
    ASSERT_OK(client_->CreateSubscription("billing", "orders", features.Settings()));
  }

  void Publish(const std::string& key, const std::vector<std::string>& data) {
    ASSERT_OK(client_->PublishMessages("orders", Keyed(key, data)));
  }

  Received PullOnce(int most = 1000) { return client_->Pull("billing", most).value(); }

  // Pulls and acks until nothing comes.
  std::vector<std::string> Consume() {
    Received all;
    for (Received more; !(more = PullOnce()).empty();) {
      EXPECT_TRUE(Passes(client_->Ack("billing", more)));
      all.insert(all.end(), more.begin(), more.end());
    }
    return DataInOrder(all);
  }
};

TEST_F(Ordering, AKeyWithManyMessagesBehindItHoldsUpNoOther) {
  Create({.lease = absl::Minutes(10)});
  Publish("stuck", {"head"});
  const Received head = PullOnce();
  for (int i = 0; i < 20; ++i) {
    Publish("stuck", Numbers(i * 1000, 1000));
    Publish(absl::StrCat("flowing-", i % 3), Numbers(i, 1));
    Publish("", {"unordered"});
    ASSERT_THAT(Consume(), testing::UnorderedElementsAre(absl::StrCat(i), "unordered"));
  }

  ASSERT_OK(Restart());
  Publish("flowing-0", {"after a restart"});
  EXPECT_THAT(Consume(), ElementsAre("after a restart"));
  ASSERT_OK(client_->Ack("billing", head));
  EXPECT_EQ(Consume(), Numbers(0, 20'000));
}

TEST_F(Ordering, ManyStuckKeysHoldUpNoOther) {
  constexpr int kKeys = 300;
  Create({.retry = {{absl::Minutes(10), absl::Minutes(10)}}});
  for (int i = 0; i < kKeys; ++i) {
    Publish(absl::StrCat("stuck-", i), {"1", "2"});
    ASSERT_OK(client_->SetDeadline("billing", PullOnce(1), 0));
  }
  Publish("flowing", {"sound"});
  EXPECT_THAT(Consume(), ElementsAre("sound"));

  Pass(absl::Minutes(10));
  std::map<std::string, std::string> by_key;
  for (Received more; !(more = PullOnce()).empty();) {
    for (const auto& one : more) by_key[one.message().ordering_key()] += one.message().data();
    ASSERT_OK(client_->Ack("billing", more));
  }
  EXPECT_THAT(by_key,
              testing::AllOf(testing::SizeIs(kKeys), testing::Each(Pair(testing::_, "12"))));
}

TEST_F(Ordering, KeysThatFailedBeforeARestartHoldUpNoOther) {
  Create({.retry = {{absl::Minutes(10), absl::Minutes(10)}}});
  for (int i = 0; i < 200; ++i) Publish(absl::StrCat("stuck-", i), {"failing"});
  ASSERT_OK(client_->SetDeadline("billing", Pull("billing"), 0));
  Publish("flowing", {"sound"});
  ASSERT_OK(Restart());

  // The restart ends their backoff. Finding the sound key takes a fetch for each look ahead.
  int pulls = 1;
  while (pulls < 200 && DataOf(PullOnce(1)) != std::vector<std::string>{"sound"}) ++pulls;
  EXPECT_LT(pulls, 2 * 200 / limits_.look_ahead);
}

TEST_F(Ordering, AKeyThatNeedsTheIndexGoesOnAheadOfManyUnorderedMessages) {
  Create();
  for (int i = 0; i < 30; ++i) Publish("key", {"ordered"});
  for (int i = 0; i < 300; ++i) Publish("", {"unordered"});
  std::map<std::string, int> counts;
  while (counts["ordered"] < 30 && counts["unordered"] < 300) {
    const Received few = PullOnce(2);
    ASSERT_OK(client_->Ack("billing", few));
    for (const std::string& data : DataOf(few)) ++counts[data];
  }
  EXPECT_LT(counts["unordered"], 300);
}

TEST_F(Ordering, MessagesWaitAtTheLimitOfLeasesAndThenGoOn) {
  limits_.leases = 3;
  ASSERT_OK(Restart());
  Create();
  Publish("key", Numbers(0, 5));
  Received received;
  Subscribe("billing", received);
  broker_->RunFor(absl::Seconds(1));
  ASSERT_EQ(DataInOrder(received), Numbers(0, 3));

  ASSERT_OK(client_->Ack("billing", {received[0], received[1]}));
  broker_->RunFor(absl::Seconds(1));
  EXPECT_EQ(DataInOrder(received), Numbers(0, 5));
}

TEST_F(Ordering, AnExpiredMessageBlocksNoKey) {
  Create({.retry = {{absl::Minutes(10), absl::Minutes(10)}}, .retention = absl::Minutes(10)});
  Publish("leased", {"old"});
  Publish("delayed", {"old"});
  Pass(absl::Minutes(8));
  const Received old = Pull("billing");
  ASSERT_OK(client_->SetDeadline("billing", {old.at(0)}, 600));
  ASSERT_OK(client_->SetDeadline("billing", {old.at(1)}, 0));
  Publish("leased", {"new"});
  Publish("delayed", {"new"});
  ASSERT_THAT(Consume(), IsEmpty());

  Pass(absl::Minutes(2));
  EXPECT_THAT(Consume(), ElementsAre("new", "new"));
  EXPECT_EQ(Figures("billing").totals().expired(), 2);
}

TEST_F(Ordering, WithExactlyOnceAnAckWaitsForItsPredecessors) {
  Create({.exactly_once = true});
  Publish("key", {"1", "2", "3"});
  const Received batch = PullOnce();
  ASSERT_EQ(batch.size(), 3);

  const absl::Status early = client_->Ack("billing", {batch[2]});
  EXPECT_TRUE(absl::IsAborted(early)) << early;
  EXPECT_THAT(RefusedIn(early), ElementsAre(Pair(batch[2].ack_id(), kUnorderedAckId)));
  EXPECT_EQ(Unacked("billing"), 3);

  ASSERT_OK(Restart());
  EXPECT_THAT(RefusedIn(client_->Ack("billing", {batch[2], batch[0]})),
              ElementsAre(Pair(batch[2].ack_id(), kUnorderedAckId)));
  EXPECT_EQ(Unacked("billing"), 2);
  ASSERT_OK(client_->Ack("billing", {batch[2], batch[1]}));
  EXPECT_EQ(Unacked("billing"), 0);
}

// A stream has the first message of a key and has confirmed its receipt. Then it closes, and
// another message of the key is published while a second stream waits.
class ClosedStream : public Ordering {
 protected:
  void SetUp() override {
    Ordering::SetUp();
    Create();
    const HangUp hang_up = Subscribe("billing", first_, "worker");
    Publish("key", {"1"});
    ASSERT_TRUE(broker_->RunUntil([&] { return !first_.empty(); }));
    ASSERT_OK(client_->SetDeadline("billing", first_, 30));
    hang_up();
    Subscribe("billing", other_, "another worker");
    broker_->RunFor(absl::Milliseconds(100));
    Publish("key", {"2"});
    broker_->RunFor(absl::Seconds(28));
    ASSERT_THAT(other_, IsEmpty());
  }

  Received first_;
  Received other_;
};

TEST_F(ClosedStream, KeepsItsKeyUntilItsLeasesEnd) {
  broker_->RunFor(absl::Seconds(3));
  EXPECT_THAT(DataInOrder(other_), ElementsAre("1", "2"));
}

TEST_F(ClosedStream, KeepsItsKeyUntilItsMessagesAreAcked) {
  ASSERT_OK(client_->Ack("billing", first_));
  broker_->RunFor(absl::Milliseconds(300));
  EXPECT_THAT(DataInOrder(other_), ElementsAre("2"));
}

TEST_F(ClosedStream, LeavesItsKeyToAStreamOfTheSameClient) {
  Received heir;
  Subscribe("billing", heir, "worker");
  broker_->RunFor(absl::Milliseconds(300));
  EXPECT_THAT(DataInOrder(heir), ElementsAre("2"));
  EXPECT_THAT(other_, IsEmpty());
}

}  // namespace
}  // namespace tidings
