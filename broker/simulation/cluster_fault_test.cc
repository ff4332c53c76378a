#include "broker/simulation/cluster_run.h"
#include "broker/simulation/seeds.h"
#include "common/log.h"
#include "gmock/gmock.h"

namespace tidings {
namespace {

class ClusterFaults : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(SetLogLevel(seeds_.LogLevel()).ok()); }

  const Seeds seeds_{100};
};

TEST_F(ClusterFaults, BreakNoPromise) {
  size_t confirmed = 0;
  int dead_letters = 0;
  int pushes = 0;
  for (int seed = seeds_.first; seed < seeds_.first + seeds_.count; ++seed) {
    if (seeds_.count > 100) std::cerr << "seed " << seed << '\r';  // In case a CHECK fails.
    const RunOutcome outcome = RunCluster(seed);
    EXPECT_TRUE(outcome.verdict.ok())
        << "seed " << seed << ": " << outcome.verdict.message() << outcome.story;
    confirmed += outcome.confirmed;
    dead_letters += outcome.dead_letters;
    pushes += outcome.pushes;
  }
  std::cout << seeds_.count << " seeds, " << confirmed << " confirmed messages, " << dead_letters
            << " dead letters, " << pushes << " pushes\n";
  EXPECT_GT(confirmed, 20 * seeds_.count);
  if (seeds_.count < 50) return;
  EXPECT_GT(dead_letters, seeds_.count / 2);
  EXPECT_GT(pushes, seeds_.count);
}

TEST_F(ClusterFaults, FollowFromTheSeed) {
  for (int seed = 0; seed < 5; ++seed) {
    EXPECT_EQ(RunCluster(seed).fingerprint, RunCluster(seed).fingerprint) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tidings
