#include "broker/rules/delivery_rules.h"

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "broker/rules/test_support.h"

namespace tidings {
namespace {

constexpr char kName[] = "projects/p/subscriptions/billing";

template <typename Request>
Request Named(const std::string& fields) {
  return FromText<Request>(absl::StrCat("subscription: '", kName, "' ", fields));
}

absl::Status First(const std::string& fields) {
  return CheckFirstStreamRequest(Named<pubsub::StreamingPullRequest>(fields));
}

absl::Status Later(const std::string& fields) {
  return CheckLaterStreamRequest(FromText<pubsub::StreamingPullRequest>(fields), kName);
}

TEST(DeliveryRules, EveryRequestNamesASubscription) {
  for (const absl::Status& status : {CheckPull({}), CheckAcknowledge({}),
                                     CheckModifyAckDeadline({}), CheckFirstStreamRequest({})}) {
    EXPECT_TRUE(Fails(status, R"(subscription is "")"));
  }
}

TEST(DeliveryRules, PullAsksForAtLeastOneMessage) {
  EXPECT_TRUE(Passes(CheckPull(Named<pubsub::PullRequest>("max_messages: 1"))));
  EXPECT_TRUE(Fails(CheckPull(Named<pubsub::PullRequest>("")), "max_messages is 0"));
}

TEST(DeliveryRules, AcknowledgeHasIdsAndAtMost512KiB) {
  auto request = Named<pubsub::AcknowledgeRequest>("");
  EXPECT_TRUE(Fails(CheckAcknowledge(request), "ack_ids is empty"));

  std::string& id = *request.add_ack_ids();
  id.resize(500'000, 'a');
  id.resize(id.size() + 524'288 - request.ByteSizeLong(), 'a');
  EXPECT_TRUE(Passes(CheckAcknowledge(request)));

  id += 'a';
  EXPECT_TRUE(Fails(CheckAcknowledge(request), "size is 524289"));
}

TEST(DeliveryRules, LeaseIsFromZeroTo600Seconds) {
  for (const int seconds : {-1, 0, 1, 600, 601}) {
    const bool valid = seconds != -1 && seconds != 601;
    const auto unary = Named<pubsub::ModifyAckDeadlineRequest>(
        absl::StrCat("ack_ids: 'a' ack_deadline_seconds: ", seconds));
    const std::string streamed =
        absl::StrCat("modify_deadline_ack_ids: 'a' modify_deadline_seconds: ", seconds);

    EXPECT_EQ(CheckModifyAckDeadline(unary).ok(), valid) << seconds;
    EXPECT_EQ(First("stream_ack_deadline_seconds: 10 " + streamed).ok(), valid) << seconds;
    EXPECT_EQ(Later(streamed).ok(), valid) << seconds;
  }
}

TEST(DeliveryRules, OnlyALaterRequestMayLeaveOutTheStreamsDeadline) {
  EXPECT_TRUE(Fails(First(""), "stream_ack_deadline_seconds is 0"));
  EXPECT_TRUE(Passes(Later("")));
  EXPECT_TRUE(Passes(Later("stream_ack_deadline_seconds: 600")));
  EXPECT_TRUE(Fails(Later("stream_ack_deadline_seconds: 9"), "stream_ack_deadline_seconds is 9"));
}

TEST(DeliveryRules, DeadlineListsAreParallel) {
  EXPECT_TRUE(Fails(Later("modify_deadline_ack_ids: ['a', 'b'] modify_deadline_seconds: 10"),
                    "modify_deadline_seconds is 1; it must equal"));
}

TEST(DeliveryRules, LaterRequestCannotChangeTheStream) {
  EXPECT_TRUE(Passes(Later(absl::StrCat("client_id: 'c' subscription: '", kName, "'"))));
  EXPECT_TRUE(Fails(Later("subscription: 'projects/p/subscriptions/other'"), "open another"));
  for (const char* field :
       {"max_outstanding_messages", "max_outstanding_bytes", "protocol_version"}) {
    EXPECT_TRUE(Passes(First(absl::StrCat("stream_ack_deadline_seconds: 10 ", field, ": 1"))));
    EXPECT_TRUE(Fails(Later(absl::StrCat(field, ": 1")), field));
  }
}

}  // namespace
}  // namespace tidings
