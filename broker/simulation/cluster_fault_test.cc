#include <cstdlib>

#include "broker/simulation/cluster_run.h"
#include "common/log.h"
#include "gmock/gmock.h"

namespace tidings {
namespace {

int NumberFrom(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoi(text);
}

class ClusterFaults : public testing::Test {
  // A single seed shows what the brokers log.
  void SetUp() override {
    ASSERT_TRUE(
        SetLogLevel(NumberFrom("TIDINGS_SIMULATION_SEEDS", 0) == 1 ? "debug" : "error").ok());
  }
};

TEST_F(ClusterFaults, BreakNoPromise) {
  const int first = NumberFrom("TIDINGS_FIRST_SEED", 0);
  const int count = NumberFrom("TIDINGS_SIMULATION_SEEDS", 100);
  size_t confirmed = 0;
  for (int seed = first; seed < first + count; ++seed) {
    if (count > 100) std::cerr << "seed " << seed << '\r';  // In case a CHECK fails.
    const RunOutcome outcome = RunCluster(seed);
    EXPECT_TRUE(outcome.verdict.ok())
        << "seed " << seed << ": " << outcome.verdict.message() << outcome.story;
    confirmed += outcome.confirmed;
  }
  std::cout << count << " seeds, " << confirmed << " confirmed messages\n";
  EXPECT_GT(confirmed, 20 * count);
}

TEST_F(ClusterFaults, FollowFromTheSeed) {
  for (int seed = 0; seed < 5; ++seed) {
    EXPECT_EQ(RunCluster(seed).fingerprint, RunCluster(seed).fingerprint) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tidings
