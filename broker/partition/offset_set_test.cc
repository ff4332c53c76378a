#include "broker/partition/offset_set.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace tidings {
namespace {

// The offsets in play straddle the border between two chunks.
constexpr Offset kLow = (3 << 20) - 100;
constexpr Offset kHigh = kLow + 200;

// An OffsetSet beside a plain set of its offsets from kLow on.
struct Checked {
  OffsetSet fast{kLow};
  std::set<Offset> plain;
};

void ExpectAgreement(const OffsetSet& fast, const std::set<Offset>& plain) {
  ASSERT_EQ(fast.size(), kLow + plain.size());
  ASSERT_EQ(fast.end(), plain.empty() ? kLow : *plain.rbegin() + 1);
  Offset next_absent = kHigh;
  Offset next_present = OffsetSet::kNone;
  for (Offset offset = kHigh; offset >= kLow; --offset) {
    (plain.contains(offset) ? next_present : next_absent) = offset;
    ASSERT_EQ(fast.Contains(offset), plain.contains(offset)) << offset;
    ASSERT_EQ(fast.NextAbsent(offset), next_absent) << offset;
    ASSERT_EQ(fast.NextPresent(offset), next_present) << offset;
  }
  ASSERT_EQ(fast.floor(), next_absent);
}

void ExpectDifference(const Checked& set, const Checked& other) {
  Offset next = OffsetSet::kNone;
  for (Offset offset = kHigh; offset >= kLow; --offset) {
    if (set.plain.contains(offset) && !other.plain.contains(offset)) next = offset;
    ASSERT_EQ(set.fast.NextNotIn(other.fast, offset), next) << offset;
  }
}

void ChangeAtRandom(Checked& set, const Checked& other, std::mt19937& random) {
  const Offset offset = kLow + random() % (kHigh - kLow);
  const unsigned action = random() % 20;
  if (action == 0) {
    set = other;
  } else if (action == 1) {
    set.fast.IntersectWith(other.fast);
    std::erase_if(set.plain, [&](Offset each) { return !other.plain.contains(each); });
  } else if (action == 2) {
    set.fast.AddAllBelow(offset);
    for (Offset each = kLow; each < offset; ++each) set.plain.insert(each);
  } else {
    const Offset first = action == 3 ? set.fast.floor() : offset;
    const Offset end = std::min(kHigh, first + 1 + random() % 20);
    OffsetSet::Adder adder(set.fast);
    for (Offset each = first; each < end; each += 1 + action % 2) {
      ASSERT_EQ(adder.Add(each), set.plain.insert(each).second) << each;
    }
  }
}

OffsetSet Reloaded(const OffsetSet& set) {
  OffsetSet loaded(set.floor());
  for (const auto& [number, chunk] : set.chunks()) {
    EXPECT_TRUE(loaded.RestoreChunk(number, OffsetSet::EncodeChunk(*chunk)).ok());
  }
  return loaded;
}

TEST(OffsetSet, AgreesWithAPlainSetAndLeavesItsCopiesAlone) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    std::array<Checked, 2> sets;
    for (int step = 0; step < 60; ++step) {
      const size_t chosen = random() % 2;
      ASSERT_NO_FATAL_FAILURE(ChangeAtRandom(sets[chosen], sets[1 - chosen], random));
      if (step % 7 == 0) sets[chosen].fast = Reloaded(sets[chosen].fast);
      for (const Checked& set : sets) ASSERT_NO_FATAL_FAILURE(ExpectAgreement(set.fast, set.plain));
      ASSERT_NO_FATAL_FAILURE(ExpectDifference(sets[0], sets[1]));
    }
  }
}

TEST(OffsetSet, FillingOneGapFreesAllTheChunksAboveIt) {
  constexpr Offset kEnd = (2 << 20) + 5;
  OffsetSet set;
  for (Offset offset = 1; offset < kEnd; ++offset) set.Add(offset);
  EXPECT_EQ(set.NextAbsent(1), kEnd);
  EXPECT_LT(OffsetSet::EncodeChunk(*set.chunks().at(1)).size(), 300);

  set.Add(0);
  EXPECT_EQ(set.floor(), kEnd);
  EXPECT_TRUE(set.chunks().empty());
}

TEST(OffsetSet, RefusesADamagedChunk) {
  EXPECT_TRUE(absl::IsDataLoss(OffsetSet().RestoreChunk(0, "not a bitmap")));
}

}  // namespace
}  // namespace tidings
