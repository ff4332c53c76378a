#include "operator/backlog/backlog_table.h"

#include <gmock/gmock.h>

#include "common/proto_time.h"

namespace tidings {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr char kName[] = "projects/shop/subscriptions/billing";
constexpr absl::Time kNow = absl::UnixEpoch();
constexpr absl::Time kBrokerNow = absl::FromUnixSeconds(1'800'000'000);

// Each region has 10 messages, the oldest of the given age.
v1::BacklogUpdate Update(std::initializer_list<int> ages_seconds) {
  v1::BacklogUpdate update;
  *update.mutable_time() = ToProto(kBrokerNow);
  v1::SubscriptionBacklog& backlog = *update.add_changed();
  backlog.set_subscription(kName);
  backlog.set_topic("projects/shop/topics/orders");
  for (const int age : ages_seconds) {
    v1::RegionBacklog& region = *backlog.add_regions();
    region.set_messages(10);
    *region.mutable_oldest_publish_time() = ToProto(kBrokerNow - absl::Seconds(age));
  }
  return update;
}

TEST(BacklogTable, AddsRegionsAndAgesOnTheBrokersClock) {
  BacklogTable table;
  table.Apply(Update({7, 3}), kNow);

  const Backlog backlog = table.Find(kName, kNow + absl::Milliseconds(500)).value();
  EXPECT_EQ(backlog.messages, 20);
  EXPECT_EQ(backlog.oldest_age, absl::Milliseconds(7500));
}

TEST(BacklogTable, SilenceOfOverASecondMakesItUnknown) {
  BacklogTable table;
  table.Apply(Update({1}), kNow);

  EXPECT_GT(table.Gauges(kNow + absl::Seconds(1)).size(), 1);
  EXPECT_EQ(table.Gauges(kNow + absl::Milliseconds(1001)).size(), 1);
  EXPECT_TRUE(absl::IsUnavailable(table.Find(kName, kNow + absl::Milliseconds(1001)).status()));
}

TEST(BacklogTable, SubscriptionWithNoKnownRegionIsUnknownRatherThanEmpty) {
  BacklogTable table;
  table.Apply(Update({}), kNow);

  EXPECT_TRUE(absl::IsUnavailable(table.Find(kName, kNow).status()));
}

TEST(BacklogTable, NewStreamInheritsNothing) {
  BacklogTable table;
  table.Apply(Update({1}), kNow);
  table.Clear();
  EXPECT_TRUE(absl::IsUnavailable(table.Find(kName, kNow).status()));

  EXPECT_TRUE(table.Apply({}, kNow).first);
  EXPECT_TRUE(absl::IsNotFound(table.Find(kName, kNow).status()));
}

TEST(BacklogTable, LosingItsTopicIsReportedOnce) {
  BacklogTable table;
  v1::BacklogUpdate update = Update({1});
  EXPECT_TRUE(table.Apply(update, kNow).disturbed.empty());

  update.mutable_changed(0)->set_topic("_deleted-topic_");
  EXPECT_EQ(table.Apply(update, kNow).disturbed, std::vector<std::string>{kName});
  EXPECT_TRUE(table.Apply(update, kNow).disturbed.empty());
}

TEST(BacklogTable, DetachingIsReportedOnce) {
  BacklogTable table;
  v1::BacklogUpdate update = Update({1});
  table.Apply(update, kNow);

  update.mutable_changed(0)->set_detached(true);
  EXPECT_THAT(table.Apply(update, kNow).disturbed, ElementsAre(kName));
  EXPECT_THAT(table.Apply(update, kNow).disturbed, IsEmpty());
}

TEST(BacklogTable, DeadLetterTopicIsReportedWhenItGoesAndWhenItReturns) {
  constexpr char kDead[] = "projects/shop/topics/dead";
  BacklogTable table;
  v1::BacklogUpdate update = Update({1});
  update.mutable_changed(0)->set_missing_dead_letter_topic(kDead);

  EXPECT_THAT(table.Apply(update, kNow).disturbed, ElementsAre(kDead, kName));
  EXPECT_THAT(table.Apply(update, kNow).disturbed, IsEmpty());
  EXPECT_THAT(table.Apply(Update({1}), kNow).disturbed, ElementsAre(kName));
}

TEST(BacklogTable, LeasesAndTotalsWakeNobody) {
  BacklogTable table;
  v1::BacklogUpdate update = Update({1});
  EXPECT_THAT(table.Apply(update, kNow).changed, ElementsAre(kName));

  v1::RegionBacklog& region = *update.mutable_changed(0)->mutable_regions(0);
  region.set_leased_messages(3);
  region.set_delayed_messages(2);
  region.mutable_totals()->set_filtered(50);
  const BacklogChanges changes = table.Apply(update, kNow);
  EXPECT_THAT(changes.changed, IsEmpty());
  EXPECT_THAT(changes.disturbed, IsEmpty());

  region.set_messages(11);
  EXPECT_THAT(table.Apply(update, kNow).changed, ElementsAre(kName));
  EXPECT_THAT(table.Apply(Update({}), kNow).changed, ElementsAre(kName));
}

}  // namespace
}  // namespace tidings
