#include "broker/cluster/cluster_clock.h"

#include <gtest/gtest.h>

namespace tidings {
namespace {

constexpr absl::Time kRight = absl::FromUnixSeconds(1'800'000'000);

class FastClock final : public Executor {
 public:
  void Post(Task /*task*/) override {}
  void PostAfter(absl::Duration /*delay*/, Task /*task*/) override {}
  absl::Time Now() const override { return kRight + absl::Hours(1000); }
  absl::Duration Uptime() const override { return absl::Seconds(1); }
};

// A new volume can come to lead a shard before its copy of the catalog has the roster.
TEST(ClusterClock, ExpiresNothingByItsOwnClockBeforeTheRosterListsIt) {
  const FastClock own;
  ClusterClock clock(own);
  clock.SetOthers({}, /*is_listed=*/false);
  EXPECT_FALSE(clock.IsChecked());

  clock.OnReading(NodeId{1}, kRight);
  clock.OnReading(NodeId{2}, kRight);
  EXPECT_TRUE(clock.IsChecked());
  EXPECT_EQ(clock.Now(), kRight);
  EXPECT_EQ(clock.Reached(), absl::UnixEpoch());

  clock.SetOthers({NodeId{1}, NodeId{2}}, /*is_listed=*/true);
  EXPECT_EQ(clock.Reached(), kRight);
}

TEST(ClusterClock, OfALoneBrokerIsItsOwn) {
  const FastClock own;
  ClusterClock clock(own);
  clock.SetOthers({}, /*is_listed=*/true);
  EXPECT_EQ(clock.Now(), own.Now());
  EXPECT_EQ(clock.Reached(), own.Now());
}

}  // namespace
}  // namespace tidings
