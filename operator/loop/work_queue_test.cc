#include "operator/loop/work_queue.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "operator/loop/clock.h"

namespace tidings {
namespace {

const Backoff kBackoff(absl::Milliseconds(4), absl::Milliseconds(16));

std::jthread Start(WorkQueue& queue, int workers) {
  return std::jthread([&queue, workers](const std::stop_token& stop) { queue.Run(workers, stop); });
}

TEST(WorkQueue, KeyAddedTwiceRunsOnce) {
  std::vector<std::string> worked;
  std::latch done(1);
  WorkQueue queue(kBackoff, [&](const std::string& key) {
    worked.push_back(key);
    if (key == "last") done.count_down();
    return Requeue::Never();
  });
  for (const char* key : {"a", "b", "a", "last"}) queue.Add(key);
  const std::jthread thread = Start(queue, 1);
  done.wait();

  EXPECT_EQ(worked, (std::vector<std::string>{"a", "b", "last"}));
}

TEST(WorkQueue, KeyAddedWhileItRunsRunsAgainButNeverTwiceAtOnce) {
  constexpr int kRuns = 200;
  std::atomic<int> running = 0;
  std::atomic<int> runs = 0;
  std::latch done(1);
  WorkQueue queue(kBackoff, [&](const std::string& key) {
    EXPECT_EQ(++running, 1);
    if (++runs < kRuns) queue.Add(key);
    std::this_thread::yield();
    --running;
    if (runs == kRuns) done.count_down();
    return Requeue::After(absl::Hours(1));
  });
  const std::jthread thread = Start(queue, 4);
  queue.Add("a");
  done.wait();
}

TEST(WorkQueue, FailureIsRetriedAfterABackoff) {
  std::vector<absl::Time> attempts;
  std::latch done(1);
  WorkQueue queue(kBackoff, [&](const std::string&) {
    attempts.push_back(MonotonicNow());
    if (attempts.size() < 4) return Requeue::WithBackoff();
    done.count_down();
    return Requeue::Never();
  });
  const std::jthread thread = Start(queue, 2);
  queue.Add("a");
  done.wait();

  EXPECT_GE(attempts[3] - attempts[2], absl::Milliseconds(12));
}

TEST(Backoff, DoublesToItsLimitAndStartsAgainWhenReset) {
  Backoff backoff(absl::Seconds(4), absl::Seconds(20));
  for (const int seconds : {4, 8, 16, 20, 20}) {
    const absl::Duration delay = backoff.Next();
    EXPECT_LE(delay, absl::Seconds(seconds));
    EXPECT_GE(delay, absl::Seconds(seconds) * 0.75);
  }
  backoff.Reset();
  EXPECT_LE(backoff.Next(), absl::Seconds(4));
}

}  // namespace
}  // namespace tidings
