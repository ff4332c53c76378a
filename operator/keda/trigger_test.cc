#include "operator/keda/trigger.h"

#include <gmock/gmock.h>

namespace tidings {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

absl::StatusOr<Trigger> Parse(std::map<std::string, std::string> metadata) {
  metadata.try_emplace("subscriptionName", "billing");
  return Trigger::Parse("shop", metadata);
}

std::string Error(const std::string& key, const std::string& value) {
  return std::string(Parse({{key, value}}).status().message());
}

TEST(Trigger, DefaultsAreThoseOfKedasOwnScaler) {
  const Trigger trigger = Parse({{"scalerAddress", "operator:9091"}, {"valueIfNull", "0"}}).value();

  EXPECT_EQ(trigger.subscription, "projects/shop/subscriptions/billing");
  EXPECT_EQ(trigger.target, 10);
  EXPECT_FALSE(trigger.IsActive({.messages = 0}));
  EXPECT_TRUE(trigger.IsActive({.messages = 1}));
}

TEST(Trigger, MetricMustExceedTheActivationValue) {
  const Trigger trigger =
      Parse({{"mode", "OldestUnackedMessageAge"}, {"activationValue", "2.5"}}).value();

  EXPECT_FALSE(trigger.IsActive({.messages = 9, .oldest_age = absl::Milliseconds(2500)}));
  EXPECT_TRUE(trigger.IsActive({.messages = 1, .oldest_age = absl::Milliseconds(2501)}));
}

TEST(Trigger, MetricNameIsSafeInAPath) {
  const Trigger trigger = Parse({{"subscriptionName", ""},
                                 {"subscriptionNameFromEnv", "projects/p/subscriptions/A%b+c"},
                                 {"mode", "BacklogBytes"}})
                              .value();

  EXPECT_EQ(trigger.MetricName(), "tidings-a-b-c-bytes");
}

TEST(Trigger, BadValuesAreNamed) {
  for (const char* value : {"0", "-1", "ten", "nan", "inf", "1,5"}) {
    EXPECT_THAT(Error("value", value), AllOf(HasSubstr("value is"), HasSubstr(value)));
  }
  EXPECT_THAT(Error("mode", "AckLatencies"), HasSubstr("must be SubscriptionSize"));
  EXPECT_THAT(Error("subscriptionName", "a/b"), HasSubstr("must be an id"));
  EXPECT_THAT(Error("subscriptionName", ""), HasSubstr("set either"));
}

TEST(Trigger, UnknownKeyIsRefusedWithoutShowingItsValue) {
  EXPECT_THAT(Error("keyFromEnv", "secret"),
              AllOf(HasSubstr("keyFromEnv"), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace tidings
