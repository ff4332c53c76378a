#include "operator/broker_set/broker_count.h"

#include <gtest/gtest.h>

namespace tidings {
namespace {

ClusterSize Confirmed(int32_t size, int32_t needed) { return {size, needed, true}; }
ClusterSize Unconfirmed(int32_t size, int32_t needed) { return {size, needed, false}; }

TEST(BrokerCount, NewInstallGetsItsPodsBeforeAnyBrokerAnswers) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 1}, std::nullopt), 3);
}

TEST(BrokerCount, GoesUpAtOnceEvenIfResizeFailed) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 5, .replicas = 1}, Unconfirmed(1, 1)), 5);
}

TEST(BrokerCount, AtRestNothingIsWritten) {
  const BrokerSet set{.wanted = 3, .replicas = 3};
  EXPECT_FALSE(ShouldResize(set, Unconfirmed(3, 3)));
  EXPECT_EQ(PlanBrokerCount(set, Unconfirmed(3, 3)), 3);
}

TEST(BrokerCount, ClusterIsToldItsSize) {
  EXPECT_TRUE(ShouldResize({.wanted = 3, .replicas = 3}, Unconfirmed(0, 3)));
  EXPECT_TRUE(ShouldResize({.wanted = 5, .replicas = 3}, Unconfirmed(3, 3)));
}

TEST(BrokerCount, BrokerThatHoldsReplicasStays) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 5}, Confirmed(3, 5)), 5);
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 4}, Confirmed(3, 4)), 4);
}

TEST(BrokerCount, GoesDownOneAtATime) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 5}, Confirmed(3, 3)), 4);
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 4, .shrinking = true}, Confirmed(3, 3)), 4);
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 4}, Confirmed(3, 3)), 3);
}

TEST(BrokerCount, NeverGoesDownOnUnknown) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 5}, std::nullopt), 5);
}

TEST(BrokerCount, NeverGoesDownOnTheWordOfABrokerThatMayBeCutOff) {
  const BrokerSet set{.wanted = 3, .replicas = 5};
  EXPECT_EQ(PlanBrokerCount(set, Unconfirmed(3, 3)), 5);
  EXPECT_TRUE(ShouldResize(set, Unconfirmed(3, 3)));
}

TEST(BrokerCount, NeverGoesDownWhileTheClusterMayStillFillTheLastBroker) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 5}, Confirmed(0, 3)), 5);
}

TEST(BrokerCount, CarelessScaleDownIsPutBack) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 0, .shrinking = true}, std::nullopt), 3);
  EXPECT_EQ(PlanBrokerCount({.wanted = 3, .replicas = 2, .shrinking = true}, Unconfirmed(3, 3)), 3);
}

TEST(BrokerCount, BrokersThatWereStoppedBeforeTheyWereDrainedComeBack) {
  EXPECT_EQ(PlanBrokerCount({.wanted = 1, .replicas = 1}, Unconfirmed(5, 5)), 5);
}

}  // namespace
}  // namespace tidings
