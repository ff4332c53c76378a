// Each check of the delivery features has to catch a broker that misreads its requests.

#include "broker/simulation/features.h"
#include "broker/simulation/planted_bug.h"
#include "broker/simulation/planted_requests.h"

namespace tidings {
namespace {

using pubsub::Subscription;

Plant With(const RequestTap& tap) {
  return [tap](SimulatedCluster& cluster) { cluster.request_tap = tap; };
}

const Plant kExtensionsEndLeases = With(Misreading<pubsub::ModifyAckDeadlineRequest>(
    "ModifyAckDeadline", [](auto& request) { request.set_ack_deadline_seconds(0); }));

TEST(PlantedFeatureBug, IgnoringTheOrder) {
  EXPECT_TRUE(IsCaught(With(MisreadingSettings(&Subscription::clear_enable_message_ordering)),
                       "came ahead of"));
}

TEST(PlantedFeatureBug, PushingOutOfOrder) {
  EXPECT_TRUE(IsCaught(With(MisreadingSettings([](Subscription& subscription) {
                         if (subscription.has_push_config())
                           subscription.clear_enable_message_ordering();
                       })),
                       "came ahead of"));
}

TEST(PlantedFeatureBug, MovingAKeyThatIsOut) {
  EXPECT_TRUE(IsCaught(kExtensionsEndLeases, "another subscriber had its key"));
}

TEST(PlantedFeatureBug, EndingAnExactlyOnceLeaseEarly) {
  EXPECT_TRUE(IsCaught(kExtensionsEndLeases, "came inside a lease"));
  EXPECT_TRUE(IsCaught(kExtensionsEndLeases, "had a live id refused"));
}

TEST(PlantedFeatureBug, TakingAnyAckId) {
  EXPECT_TRUE(IsCaught(With(MisreadingSettings(&Subscription::clear_enable_exactly_once_delivery)),
                       "acked with an older id"));
}

TEST(PlantedFeatureBug, ConfirmingAcksThatItDrops) {
  const RequestTap drop_one =
      Misreading<pubsub::AcknowledgeRequest>("Acknowledge", [](auto& request) {
        if (request.subscription().ends_with("/first") && request.ack_ids_size() > 1) {
          request.mutable_ack_ids()->RemoveLast();
        }
      });
  EXPECT_TRUE(IsCaught(With(drop_one), "came after its ack was confirmed"));
}

TEST(PlantedFeatureBug, DeadLetteringEarly) {
  EXPECT_TRUE(IsCaught(With(MisreadingSettings([](Subscription& subscription) {
                         if (!subscription.has_dead_letter_policy()) return;
                         subscription.mutable_dead_letter_policy()->set_max_delivery_attempts(5);
                       })),
                       "before its attempts were used"));
}

TEST(PlantedFeatureBug, LosingDeadLetters) {
  EXPECT_TRUE(IsCaught(With(MisreadingSettings([](Subscription& subscription) {
                         if (subscription.topic() != TopicName(Features::kDeadLetterTopic)) return;
                         subscription.set_filter("attributes:color");
                       })),
                       "neither acked nor dead-lettered"));
}

TEST(PlantedFeatureBug, IgnoringTheFilter) {
  EXPECT_TRUE(
      IsCaught(With(MisreadingSettings(&Subscription::clear_filter)), "through the filter"));
}

TEST(PlantedFeatureBug, FilteringTooMuch) {
  EXPECT_TRUE(IsCaught(With(MisreadingSettings([](Subscription& subscription) {
                         if (!subscription.filter().empty())
                           subscription.set_filter("attributes:none");
                       })),
                       "neither acked nor dead-lettered"));
}

}  // namespace
}  // namespace tidings
