#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "broker/push/pace.h"
#include "broker/push/push_budget.h"
#include "broker/push/push_request.h"

namespace tidings {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using enum Verdict;

class PushRequest : public ::testing::Test {
 protected:
  PushRequest() {
    subscription_.set_name("projects/p/subscriptions/s");
    subscription_.set_ack_deadline_seconds(30);
    subscription_.mutable_push_config()->set_push_endpoint("http://billing/push");
    message_.set_data("\xfb\xff");
  }

  void Unwrap(bool write_metadata) {
    subscription_.mutable_push_config()->mutable_no_wrapper()->set_write_metadata(write_metadata);
  }
  void Set(const std::string& key, const std::string& value) {
    (*message_.mutable_attributes())[key] = value;
  }
  HttpRequest Make(uint32_t attempt = 0) const {
    return MakePushRequest(subscription_, {message_.SerializeAsString(), 7,
                                           absl::FromUnixMicros(1'614'366'835'749'999), attempt});
  }

  pubsub::Subscription subscription_;
  pubsub::PubsubMessage message_;
};

TEST_F(PushRequest, EnvelopeLeavesOutWhatIsEmpty) {
  const HttpRequest request = Make();
  EXPECT_EQ(request.url, "http://billing/push");
  EXPECT_EQ(request.timeout, absl::Seconds(30));
  EXPECT_THAT(request.headers, Contains(Pair("Content-Type", "application/json")));
  EXPECT_EQ(request.body, R"({"message":{"data":"+/8=","messageId":"7","message_id":"7",)"
                          R"("publishTime":"2021-02-26T19:13:55.749Z",)"
                          R"("publish_time":"2021-02-26T19:13:55.749Z"},)"
                          R"("subscription":"projects/p/subscriptions/s"})");
}

TEST_F(PushRequest, EnvelopeEscapesThePublishersText) {
  Set("b\"", std::string("\0\n\\é", 5));
  Set("a", "");
  message_.set_ordering_key("\"}");
  const std::string body = Make(5).body;
  EXPECT_THAT(body, HasSubstr(R"({"deliveryAttempt":5,"message":{"attributes":)"
                              R"({"a":"","b\"":"\u0000\n\\é"},"data":)"));
  EXPECT_THAT(body, HasSubstr(R"("orderingKey":"\"}",)"));
}

TEST_F(PushRequest, UnwrappedIsTheDataAlone) {
  Unwrap(false);
  Set("Content-Type", "text/plain");
  EXPECT_EQ(Make().body, "\xfb\xff");
  EXPECT_THAT(Make().headers, ElementsAre(Key("User-Agent")));
}

TEST_F(PushRequest, MetadataHasEachHeaderOnce) {
  Unwrap(true);
  message_.set_ordering_key("k");
  Set("Content-Type", " text/plain ");
  Set("content-type", "text/html");
  Set("user-agent", "mine");
  EXPECT_THAT(Make().headers,
              ElementsAre(Pair("x-goog-pubsub-subscription-name", "projects/p/subscriptions/s"),
                          Pair("x-goog-pubsub-message-id", "7"),
                          Pair("x-goog-pubsub-publish-time", "2021-02-26T19:13:55.749Z"),
                          Pair("x-goog-pubsub-ordering-key", "k"),
                          Pair("Content-Type", "text/plain"), Pair("user-agent", "mine")));
}

TEST_F(PushRequest, NoTextOfAUserAddsOrReplacesAHeader) {
  Unwrap(true);
  const auto plain = Make().headers;
  for (const char* name : {"HOST",
                           "Authorization",
                           "Content-Length",
                           "content_length",
                           "Transfer-Encoding",
                           "TE",
                           "Connection",
                           "Upgrade",
                           "Expect",
                           "Trailer",
                           "Keep-Alive",
                           "Proxy-Authorization",
                           "Proxy",
                           "x.goog.pubsub.message.id",
                           "X-Goog-Pubsub-Ordering-Key",
                           "x_goog_pubsub_message_id",
                           "a b",
                           "a:b",
                           "a\r\nb",
                           "é"}) {
    Set(name, "x");
  }
  Set("line", "x\r\nEvil: 1");
  Set("feed", "x\n");
  Set("nul", std::string("x\0y", 3));
  message_.set_ordering_key("k\r\nEvil: 1");
  EXPECT_EQ(Make().headers, plain);

  subscription_.set_name("projects/p\r\nEvil: 1/subscriptions/s");
  EXPECT_THAT(Make().headers, Not(Contains(Key("x-goog-pubsub-subscription-name"))));
}

TEST(OriginOf, DropsWhatCanBeSecret) {
  EXPECT_EQ(OriginOf("https://me:secret@host:8443/secret?token=a@b"), "https://host:8443");
  EXPECT_EQ(OriginOf("http://[::1]?secret"), "http://[::1]");
  EXPECT_EQ(OriginOf("secret"), "");
}

TEST(VerdictOn, OnlyFiveStatusesAck) {
  std::vector<int> acks;
  for (int status = 100; status < 1000; ++status) {
    if (VerdictOn({.status = status}) == kAcked) acks.push_back(status);
  }
  EXPECT_THAT(acks, ElementsAre(102, 200, 201, 202, 204));
}

// Fills the window, and has each request acked.
void SucceedForARound(Pace& pace) {
  const int64_t open = pace.window();
  pace.OnSent(open);
  for (int64_t i = 0; i < open; ++i) pace.OnVerdict(kAcked, pace.round(), absl::ZeroDuration());
}

// Fails once the pause is over, and gives the next pause.
absl::Duration FailForARound(Pace& pace, Verdict verdict) {
  const absl::Duration now = pace.paused_until();
  pace.OnVerdict(verdict, pace.round(), now);
  return pace.paused_until() - now;
}

TEST(Pace, WindowDoublesEachRoundUpToItsCap) {
  Pace pace(20);
  for (const int64_t window : {4, 8, 16, 20, 20}) {
    EXPECT_EQ(pace.window(), window);
    SucceedForARound(pace);
  }
  EXPECT_EQ(Pace(1).window(), 1);
}

TEST(Pace, WindowGrowsOnlyWhileItIsUsed) {
  Pace pace(3000);
  for (int i = 0; i < 100; ++i) {
    pace.OnSent(1);
    pace.OnVerdict(kAcked, 0, absl::ZeroDuration());
  }
  EXPECT_EQ(pace.window(), 4);
  SucceedForARound(pace);
  pace.OnIdle();
  EXPECT_EQ(pace.window(), 4);
}

TEST(Pace, EachFailureHalvesTheWindowButARoundPausesOnce) {
  Pace pace(3000);
  SucceedForARound(pace);
  for (const int64_t window : {4, 2, 1, 1}) {
    pace.OnVerdict(kFailed, 0, absl::Seconds(1));
    EXPECT_EQ(pace.window(), window);
    EXPECT_EQ(pace.paused_until(), absl::Milliseconds(1100));
  }
  SucceedForARound(pace);
  EXPECT_EQ(pace.window(), 2);
}

TEST(Pace, PauseDoublesToAMinuteAndASuccessEndsIt) {
  Pace pace(3000);
  for (const int millis : {100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 51200, 60000}) {
    EXPECT_EQ(FailForARound(pace, kFailed), absl::Milliseconds(millis));
  }
  const absl::Duration now = pace.paused_until() - absl::Seconds(50);
  pace.OnVerdict(kAcked, 0, now);
  EXPECT_EQ(pace.paused_until(), now + absl::Milliseconds(100));
  EXPECT_FALSE(pace.is_failing());
  EXPECT_EQ(FailForARound(pace, kFailed), absl::Milliseconds(100));
}

TEST(Pace, AnEndpointThatIsStartingIsTriedEverySecond) {
  Pace pace(3000);
  while (pace.paused_until() < absl::Minutes(2)) {
    EXPECT_LE(FailForARound(pace, kAbsent), absl::Seconds(1));
  }
  EXPECT_EQ(FailForARound(pace, kFailed), absl::Seconds(2));
  while (pace.paused_until() < absl::Hours(1)) FailForARound(pace, kAbsent);
  EXPECT_EQ(FailForARound(pace, kAbsent), absl::Seconds(10));
}

// Takes one request of that size, if there is room.
bool Take(PushBudget& budget, Amount& own, int64_t bytes, bool is_failing = false) {
  const Amount room = budget.RoomFor(own, is_failing);
  if (room.messages < 1 || room.bytes < bytes) return false;
  own += {1, bytes};
  budget.Take({1, bytes});
  return true;
}

Amount TakeAll(PushBudget& budget, int64_t bytes, bool is_failing = false) {
  Amount own;
  while (Take(budget, own, bytes, is_failing)) continue;
  return own;
}

TEST(PushBudget, ALoneSubscriptionCanFillItsWindow) {
  PushBudget budget({});
  EXPECT_GE(TakeAll(budget, 2000).messages, PushLimits().max_window);
}

TEST(PushBudget, BusySubscriptionsEndUpWithEqualParts) {
  PushBudget budget({.requests = 4000});
  std::vector<Amount> held{TakeAll(budget, 1), TakeAll(budget, 1), TakeAll(budget, 1)};
  for (int step = 0; step < 3000; ++step) {
    for (Amount& own : held) {
      own -= {1, 1};
      budget.Release({1, 1});
      while (Take(budget, own, 1)) continue;
    }
  }
  for (const Amount& own : held) EXPECT_NEAR(own.messages, 750, 3);
}

TEST(PushBudget, EndpointsThatHangLeaveRoomForAHealthyOne) {
  for (const int64_t bytes : {1000, 13'400'000}) {
    PushBudget budget({});
    for (int i = 0; i < 100; ++i) TakeAll(budget, bytes);
    for (int i = 0; i < 10'000; ++i) TakeAll(budget, bytes, /*is_failing=*/true);
    EXPECT_GE(TakeAll(budget, 100'000).messages, 4) << bytes;
  }
}

TEST(PushBudget, EndpointsThatHangLeaveRoomForOneThatIsComingBack) {
  for (const int64_t bytes : {1000, 13'400'000}) {
    PushBudget budget({});
    for (int i = 0; i < 100; ++i) TakeAll(budget, bytes);
    EXPECT_GE(TakeAll(budget, 100'000, /*is_failing=*/true).messages, 1) << bytes;
  }
}

TEST(PushBudget, LargeMessagesThatHangLeaveSmallOnesAWindow) {
  PushBudget budget({});
  for (int i = 0; i < 100; ++i) TakeAll(budget, 13'400'000);
  EXPECT_GE(TakeAll(budget, 2000).messages, 100);
}

TEST(PushBudget, NeverGivesOutMoreThanItHas) {
  constexpr PushLimits kLimits{.requests = 50, .bytes = 20'000};
  std::mt19937 random(1);
  PushBudget budget(kLimits);
  std::vector<Amount> held(100);
  Amount used;
  for (int step = 0; step < 20'000; ++step) {
    Amount& own = held[random() % held.size()];
    used -= own;
    if (random() % 8 == 0) budget.Release(std::exchange(own, {}));
    Take(budget, own, 1 << (random() % 12), random() % 4 == 0);
    used += own;
    ASSERT_LE(used.messages, kLimits.requests);
    ASSERT_LE(used.bytes, kLimits.bytes);
  }
}

}  // namespace
}  // namespace tidings
