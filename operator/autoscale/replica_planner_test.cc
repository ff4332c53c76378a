#include "operator/autoscale/replica_planner.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace tidings {
namespace {

// A workload that does as it is told.
struct Simulation {
  int32_t After(int seconds, const std::optional<Backlog>& backlog) {
    now += absl::Seconds(seconds);
    replicas = planner.Plan(spec, replicas, backlog, now);
    return replicas = planner.Plan(spec, replicas, backlog, now);
  }

  Autoscale spec{.max_replicas = 20, .backlog_per_replica = 100, .cooldown = absl::Seconds(60)};
  int32_t replicas = 0;
  absl::Time now = absl::UnixEpoch();
  ReplicaPlanner planner;
};

Backlog Messages(int64_t count, int age_seconds = 0) {
  return {.messages = count, .oldest_age = absl::Seconds(age_seconds)};
}

TEST(ReplicaPlanner, GoesUpAtOnceWithTheBacklog) {
  Simulation workload;
  EXPECT_EQ(workload.After(0, Messages(0)), 0);
  EXPECT_EQ(workload.After(0, Messages(1)), 1);
  EXPECT_EQ(workload.After(0, Messages(100)), 1);
  EXPECT_EQ(workload.After(0, Messages(101)), 2);
  EXPECT_EQ(workload.After(0, Messages(INT64_MAX)), 20);
}

TEST(ReplicaPlanner, EachReplicaStaysForACooldownAfterItWasLastNeeded) {
  Simulation workload;
  workload.After(0, Messages(500));
  EXPECT_EQ(workload.After(100, Messages(200)), 5);
  EXPECT_EQ(workload.After(30, Messages(0)), 5);
  EXPECT_EQ(workload.After(29, Messages(0)), 5);
  EXPECT_EQ(workload.After(1, Messages(0)), 2);
  EXPECT_EQ(workload.After(30, Messages(0)), 0);
}

TEST(ReplicaPlanner, WaitsOutACooldownAfterARestart) {
  Simulation workload;
  workload.replicas = 7;
  EXPECT_EQ(workload.After(0, Messages(0)), 7);
  EXPECT_EQ(workload.After(59, Messages(0)), 7);
  EXPECT_EQ(workload.After(1, Messages(0)), 0);
}

TEST(ReplicaPlanner, UnknownBacklogHoldsReplicasAndRestartsTheCooldown) {
  Simulation workload;
  workload.After(0, Messages(300));
  workload.After(1, Messages(0));
  EXPECT_EQ(workload.After(3600, std::nullopt), 3);
  EXPECT_EQ(workload.After(3600, Messages(0)), 3);
  EXPECT_EQ(workload.After(60, Messages(0)), 0);
}

TEST(ReplicaPlanner, AgeOverTheTargetAddsHalfAgainEachPeriodUntilItFalls) {
  Simulation workload;
  workload.spec.max_oldest_unacked_age = absl::Seconds(10);
  EXPECT_EQ(workload.After(0, Messages(50, 0)), 1);
  EXPECT_EQ(workload.After(10, Messages(50, 10)), 1);
  EXPECT_EQ(workload.After(1, Messages(50, 11)), 2);
  EXPECT_EQ(workload.After(9, Messages(50, 20)), 2);
  EXPECT_EQ(workload.After(1, Messages(50, 21)), 3);
  EXPECT_EQ(workload.After(10, Messages(50, 31)), 5);
  EXPECT_EQ(workload.After(10, Messages(50, 25)), 5);
  EXPECT_EQ(workload.After(100, Messages(50, 15)), 5);
  EXPECT_EQ(workload.After(1, Messages(50, 5)), 5);
  EXPECT_EQ(workload.After(60, Messages(50, 5)), 1);
}

TEST(ReplicaPlanner, OneMessageThatAlwaysFailsHoldsOneReplica) {
  Simulation workload;
  workload.spec.max_oldest_unacked_age = absl::Seconds(10);
  for (int age = 0; age < 600; ++age) ASSERT_EQ(workload.After(1, Messages(1, age)), 1);
}

TEST(ReplicaPlanner, StaysInBoundsAndNeverGoesDownOnAnUnknownBacklog) {
  EXPECT_TRUE(rc::check([] {
    Simulation workload;
    Autoscale& spec = workload.spec;
    spec.min_replicas = *rc::gen::inRange(0, 3);
    spec.max_oldest_unacked_age = absl::Seconds(*rc::gen::inRange(1, 60));
    spec.cooldown = absl::Seconds(*rc::gen::inRange(0, 60));
    for (int step = 0; step < 50; ++step) {
      if (*rc::gen::inRange(0, 10) == 1) workload.replicas = *rc::gen::inRange(0, 40);
      const int32_t before = workload.replicas;
      const int seconds = *rc::gen::inRange(0, 40);
      if (*rc::gen::arbitrary<bool>()) {
        RC_ASSERT(workload.After(seconds, std::nullopt) == std::max(before, spec.min_replicas));
        continue;
      }
      const Backlog backlog = Messages(*rc::gen::inRange(0, 3000), *rc::gen::inRange(0, 120));
      const int32_t after = workload.After(seconds, backlog);
      RC_ASSERT(after >= spec.min_replicas && after <= spec.max_replicas);
      RC_ASSERT(after == spec.max_replicas || after * spec.backlog_per_replica >= backlog.messages);
    }
  }));
}

}  // namespace
}  // namespace tidings
