#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "broker/simulation/cluster_run.h"
#include "common/log.h"
#include "gtest/gtest.h"

namespace tidings {

using Plant = std::function<void(SimulatedCluster&)>;

// Whether some cluster run with this bug ends with the complaint.
inline testing::AssertionResult IsCaught(const Plant& plant, const std::string& complaint) {
  EXPECT_TRUE(SetLogLevel("error").ok());
  for (uint64_t seed = 0; seed < 50; ++seed) {
    // In a process of its own, since one of the broker's CHECKs may catch the bug first.
    const pid_t child = fork();
    if (child == 0)
      _exit(absl::StrContains(RunCluster(seed, plant).verdict.message(), complaint) ? 0 : 1);
    if (int status = -1; waitpid(child, &status, 0) == child && status == 0) {
      return testing::AssertionSuccess();
    }
  }
  return testing::AssertionFailure() << "no run said " << complaint;
}

}  // namespace tidings
