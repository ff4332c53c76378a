#include "broker/partition/stored_leases.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <tuple>

#include "broker/partition/failure_counts.h"
#include "broker/partition/void_deliveries.h"

namespace tidings {
namespace {

// The offsets in play straddle the border between two chunks.
constexpr Offset kLow = 1000;
constexpr Offset kHigh = 1060;

struct PlainLease {
  uint64_t generation;
  uint64_t gap;
  int64_t until;

  bool operator==(const PlainLease&) const = default;
};
using PlainLeases = std::map<Offset, PlainLease>;

PlainLeases Flatten(const StoredLeases& leases) {
  PlainLeases plain;
  for (Offset offset = 0; offset < 2 * kHigh; ++offset) {
    if (const StoredLeases::Run* run = leases.Find(offset)) {
      plain[offset] = {run->generation, run->GapOf(offset), run->until_micros};
    }
  }
  return plain;
}

StoredLeases Reloaded(const StoredLeases& leases) {
  StoredLeases loaded;
  for (const auto& [number, chunk] : leases.chunks()) {
    EXPECT_TRUE(loaded.RestoreChunk(number, StoredLeases::EncodeChunk(*chunk)).ok());
  }
  return loaded;
}

void ChangeAtRandom(StoredLeases& leases, PlainLeases& plain, std::mt19937& random) {
  const Offset first = kLow + random() % (kHigh - kLow);
  const StoredLeases::Run run{first,
                              first + 1 + random() % 30,
                              random() % 3,
                              /*key=*/7,
                              random() % 5,
                              static_cast<int64_t>(random() % 100),
                              0};
  const unsigned action = random() % 3;
  if (action == 0) leases.Grant(run);
  if (action == 1) leases.Extend(run);
  if (action == 2) leases.End(run.first, run.end);
  for (Offset offset = run.first; offset < run.end; ++offset) {
    if (action == 0)
      plain[offset] = {run.generation, offset == first ? run.gap : 1, run.until_micros};
    if (action == 1 && plain.contains(offset) && plain[offset].generation == run.generation) {
      plain[offset].until = std::max(plain[offset].until, run.until_micros);
    }
    if (action == 2) plain.erase(offset);
  }
}

TEST(StoredLeases, AgreeWithAPlainMapAndLeaveTheirCopiesAlone) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    StoredLeases leases;
    PlainLeases plain;
    for (int step = 0; step < 50; ++step) {
      const auto [copy, plain_copy] = std::tuple(leases, plain);
      ChangeAtRandom(leases, plain, random);
      if (step % 7 == 0) leases = Reloaded(leases);
      ASSERT_EQ(Flatten(leases), plain);
      ASSERT_EQ(Flatten(copy), plain_copy);
      ASSERT_EQ(leases.empty(), plain.empty());
    }
  }
}

TEST(FailureCounts, OnlyRiseAndGoWithTheirMessages) {
  FailureCounts counts;
  counts.Raise(5, 3, /*floor=*/2);
  counts.Raise(5, 1, 2);
  counts.Raise(2, 1000, 2);
  EXPECT_EQ(counts.Of(5), 3);
  EXPECT_EQ(counts.Of(3), 0);
  EXPECT_EQ(counts.Of(2), FailureCounts::kMost);

  counts.ForgetBelow(3);
  EXPECT_EQ(counts.levels().size(), 3);
  EXPECT_EQ(counts.Of(5), 3);
}

TEST(VoidDeliveries, TakeOneThatIsForgottenForVoid) {
  VoidDeliveries all;
  for (uint64_t generation = 2; generation <= 20'000; generation += 2) all.Add(1, generation);
  all = VoidDeliveries::FromRow(all.ToRow());
  EXPECT_TRUE(all.MayHave(1, 2));
  EXPECT_TRUE(all.MayHave(1, 20'000));
  EXPECT_FALSE(all.MayHave(1, 19'999));
  EXPECT_FALSE(all.MayHave(2, 20'000));
}

}  // namespace
}  // namespace tidings
