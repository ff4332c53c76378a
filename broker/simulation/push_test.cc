#include <map>

#include "broker/simulation/broker_fixture.h"

namespace tidings {
namespace {

class Push : public BrokerFixture {
 protected:
  // The endpoint is the subscription's id, and the body a message's data.
  absl::Status Create(const std::string& id, const std::string& settings) {
    return client_->CreateSubscription(
        id, "orders",
        absl::StrCat(settings, " push_config { push_endpoint: 'http://", id, "' no_wrapper {} }"));
  }
};

TEST_F(Push, OnlyASuccessKeepsASubscriptionFromExpiring) {
  const std::map<std::string, HttpOutcome> outcomes{
      {"http://acks", {.status = 204}},
      {"http://fails", {.status = 500}},
      {"http://absent", {.kind = HttpOutcome::Kind::kUnreachable}}};
  std::map<std::string, int> requests;
  broker_->push_endpoint = [&](const HttpRequest& request, const auto& answer) {
    ++requests[request.url];
    answer(outcomes.at(request.url));
  };
  for (const char* id : {"acks", "fails", "absent"}) {
    ASSERT_OK(Create(id,
                     "expiration_policy { ttl { seconds: 172800 } } "
                     "message_retention_duration { seconds: 172800 }"));
  }
  const auto pass_a_day = [&](bool publishes) {
    if (publishes) {
      ASSERT_OK(client_->Publish("orders", {"order"}));
    }
    broker_->RunFor(absl::Seconds(5));
    Pass(absl::Hours(24));
  };

  pass_a_day(true);
  requests.clear();
  pass_a_day(true);
  EXPECT_EQ(requests.size(), 3);
  pass_a_day(true);
  pass_a_day(true);
  EXPECT_TRUE(Passes(client_->GetSubscription("acks")));
  EXPECT_TRUE(absl::IsNotFound(client_->GetSubscription("fails")));
  EXPECT_TRUE(absl::IsNotFound(client_->GetSubscription("absent")));

  pass_a_day(false);
  pass_a_day(false);
  EXPECT_TRUE(absl::IsNotFound(client_->GetSubscription("acks")));
}

class PushOfBadMessages : public Push {
 protected:
  void SetUp() override {
    Push::SetUp();
    broker_->push_endpoint = [](const HttpRequest& request, const auto& answer) {
      answer({.status = request.body == "bad" ? 500 : 204});
    };
    ASSERT_OK(Create("plain", ""));
    ASSERT_OK(Create("ordered", "enable_message_ordering: true"));
  }

  // The good ones come singly, so that each finds a window of one, and some share its partition.
  void ExpectOneLeftWith(const std::string& bad_key) {
    ASSERT_OK(client_->PublishMessages("orders", Keyed(bad_key, {"bad"})));
    broker_->RunFor(absl::Seconds(5));
    for (int i = 0; i < 16; ++i) {
      const std::string key = i < 8 ? absl::StrCat(i) : "";
      ASSERT_OK(client_->PublishMessages("orders", Keyed(key, {"good"})));
      broker_->RunFor(absl::Minutes(2));
      ASSERT_EQ(Unacked("plain"), 1) << i;
      ASSERT_EQ(Unacked("ordered"), 1) << i;
    }
  }
};

TEST_F(PushOfBadMessages, OneWithAKeyStopsNoOther) { ExpectOneLeftWith("bad"); }

TEST_F(PushOfBadMessages, OneWithoutAKeyStopsNoOther) { ExpectOneLeftWith(""); }

// The window falls to one and the pause grows to a minute, but retries take only every other turn.
TEST_F(PushOfBadMessages, ThoseBehindARunOfThemGetTheirTurn) {
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK(
        client_->PublishMessages("orders", Keyed(absl::StrCat(i), {i < 10 ? "bad" : "good"})));
  }
  broker_->RunFor(10 * absl::Minutes(2));
  EXPECT_EQ(Unacked("plain"), 10);
  EXPECT_EQ(Unacked("ordered"), 10);
}

}  // namespace
}  // namespace tidings
