#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "broker/simulation/model/model_run.h"
#include "broker/simulation/planted_requests.h"
#include "broker/simulation/seeds.h"
#include "common/log.h"
#include "gtest/gtest.h"

namespace tidings {
namespace {

TEST(Model, TheBrokerAgreesAfterEveryStep) {
  const Seeds seeds(100);
  ASSERT_TRUE(SetLogLevel(seeds.LogLevel()).ok());
  std::map<std::string, int64_t> counts;
  for (int seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    if (seeds.count > 100) std::cerr << "seed " << seed << '\r';  // In case a CHECK fails.
    const ModelOutcome outcome = RunAgainstModel(seed);
    EXPECT_TRUE(outcome.verdict.ok())
        << outcome.steps << "\nseed " << seed << ": " << outcome.verdict.message();
    for (const auto& [what, count] : outcome.counts) counts[what] += count;
  }
  std::cout << seeds.count << " seeds: " << absl::StrJoin(counts, ", ", absl::PairFormatter(" "))
            << '\n';
  if (seeds.count < 100) return;
  EXPECT_LT(counts["runs ended by a race"], seeds.count / 5);
  for (const char* what : {"acked", "filtered", "expired", "dead-lettered", "seeks", "restarts",
                           kInvalidAckId, kUnorderedAckId}) {
    EXPECT_GT(counts[what], seeds.count / 10) << what;
  }
}

testing::AssertionResult IsCaught(const std::function<void(pubsub::Subscription&)>& misread,
                                  const std::string& complaint) {
  EXPECT_TRUE(SetLogLevel("error").ok());
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const ModelOutcome outcome = RunAgainstModel(seed, MisreadingSettings(misread));
    if (absl::StrContains(outcome.verdict.message(), complaint)) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "no run said " << complaint;
}

TEST(Model, CatchesABrokerThatIgnoresASetting) {
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_filter(); }, "the backlog"));
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_enable_message_ordering(); }, "key was leased"));
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_enable_exactly_once_delivery(); }, "the answer"));
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_retry_policy(); }, "delayed_messages"));
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_dead_letter_policy(); }, "came as attempt 0"));
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_retain_acked_messages(); }, "retained_acked"));
  EXPECT_TRUE(IsCaught([](auto& s) { s.clear_message_retention_duration(); }, "expired"));
}

}  // namespace
}  // namespace tidings
