#include "operator/broker_set/dead_pods.h"

#include <gmock/gmock.h>

#include <initializer_list>

namespace tidings {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

enum State { kReady, kUnready, kUnreachable };

v1::Cluster SeenByBrokerZero(std::initializer_list<std::pair<uint32_t, State>> members) {
  v1::Cluster cluster;
  for (const auto& [node_id, state] : members) {
    v1::Cluster::Broker& broker = *cluster.add_brokers();
    broker.set_node_id(node_id);
    broker.set_reachable(state != kUnreachable);
    broker.set_ready(state == kReady);
  }
  return cluster;
}

TEST(LostBrokers, AreThoseThatAReadyBrokerCannotReach) {
  EXPECT_THAT(LostBrokers(SeenByBrokerZero({{0, kReady}, {1, kUnreachable}, {2, kUnready}})),
              ElementsAre(1));
}

TEST(LostBrokers, BrokerThatIsCutOffAccusesNobody) {
  EXPECT_THAT(LostBrokers(SeenByBrokerZero({{0, kUnready}, {1, kUnreachable}, {2, kUnreachable}})),
              IsEmpty());
}

TEST(LostBrokers, ReplacedVolumeDoesNotCountAgainstItsPod) {
  EXPECT_THAT(LostBrokers(SeenByBrokerZero({{0, kReady}, {1, kReady}, {1, kUnreachable}})),
              IsEmpty());
}

}  // namespace
}  // namespace tidings
