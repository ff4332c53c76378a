#include "e2e/bench/ledger.h"

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <string>

#include "e2e/bench/order_check.h"

namespace tidings::bench {
namespace {

using std::chrono::hours;

class LedgerTest : public testing::Test {
 protected:
  std::string Payload(uint64_t sequence) const {
    std::string data;
    ledger_.payloads().Fill(sequence, data);
    return data;
  }

  void DeliverAndAck(uint64_t sequence) { ledger_.Acked({ledger_.Delivered(Payload(sequence))}); }

  Ledger ledger_{{.message_bytes = 20, .timed = true, .patience = {}}};
};

TEST_F(LedgerTest, MessageCountsOnceAndOnlyAfterEveryStage) {
  ledger_.Issue(1, Clock::now());

  DeliverAndAck(0);
  EXPECT_EQ(ledger_.counts().finished, 0);
  ledger_.Confirmed(0, 1);
  DeliverAndAck(0);

  EXPECT_TRUE(ledger_.AwaitUnfinished(0).ok());
  EXPECT_EQ(ledger_.counts().finished, 1);
  EXPECT_EQ(ledger_.counts().redelivered, 1);
}

TEST_F(LedgerTest, LostMessageFailsTheRun) {
  ledger_.Confirmed(ledger_.Issue(2, Clock::now()), 2);

  DeliverAndAck(1);
  DeliverAndAck(1);

  EXPECT_TRUE(absl::IsDeadlineExceeded(ledger_.AwaitUnfinished(0)));
}

TEST_F(LedgerTest, MessageThatWasNeverSentFailsTheRun) {
  DeliverAndAck(0);

  EXPECT_TRUE(absl::IsDataLoss(ledger_.AwaitUnfinished(0)));
}

TEST_F(LedgerTest, AnyAlteredByteIsNoticed) {
  const std::string data = Payload(7);

  EXPECT_EQ(ledger_.payloads().Identify(data), 7);
  for (size_t i = 0; i < data.size(); ++i) {
    std::string altered = data;
    altered[i] ^= 1;
    EXPECT_FALSE(ledger_.payloads().Identify(altered)) << i;
    EXPECT_FALSE(ledger_.payloads().Identify(data.substr(0, i))) << i;
  }
}

TEST_F(LedgerTest, LatencyCountsFromWhenAMessageWasDue) {
  for (int late = 101; late > 0; --late) {
    ledger_.Confirmed(ledger_.Issue(1, Clock::now() - hours(late)), 1);
  }

  EXPECT_EQ(std::chrono::floor<hours>(ledger_.Percentile(kConfirmed, 0.5, 1)), hours(50));
  EXPECT_EQ(std::chrono::floor<hours>(ledger_.Percentile(kConfirmed, 0.99, 1)), hours(99));
}

TEST_F(LedgerTest, ExcusedMessageNeedsOnlyItsConfirmation) {
  ledger_.Issue(1, Clock::now());
  ledger_.Excused({0});
  EXPECT_EQ(ledger_.counts().finished, 0U);

  ledger_.Confirmed(0, 1);
  EXPECT_EQ(ledger_.counts().finished, 1U);
}

TEST(OrderCheck, KeysAreIndependentButNoneMaySkipAhead) {
  OrderCheck order(/*keys=*/2, /*batch=*/2);  // The first key has 0, 1, 4, 5, 8.
  for (const uint64_t sequence : {2, 0, 3, 6, 1}) EXPECT_TRUE(order.Accept(sequence)) << sequence;
  EXPECT_FALSE(order.Accept(5));
  EXPECT_TRUE(order.Accept(4));

  EXPECT_TRUE(order.Accept(1));
  EXPECT_FALSE(order.Accept(5));
}

}  // namespace
}  // namespace tidings::bench
