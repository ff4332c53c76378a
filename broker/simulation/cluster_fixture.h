#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/simulation/broker_fixture.h"
#include "broker/simulation/replica_check.h"
#include "broker/simulation/simulated_cluster.h"
#include "common/log.h"

namespace tidings {

// Three simulated brokers with one shard, the topic "orders" and its subscription "billing".
class ClusterFixture : public testing::Test {
 protected:
  using Death = SimulatedCluster::Death;
  static constexpr GroupId kShard{1};

  explicit ClusterFixture(uint32_t shards = 1) : cluster_({.shards = shards}) {}

  void SetUp() override {
    ASSERT_OK(SetLogLevel("error"));
    ASSERT_NO_FATAL_FAILURE(StartAndSettle({0, 1, 2}));
    ASSERT_OK(At(0).CreateTopic("orders"));
    ASSERT_OK(At(1).CreateSubscription("billing", "orders"));
  }

  void StartAndSettle(const std::vector<int>& nodes) {
    for (const int node : nodes) ASSERT_OK(cluster_.Start(node));
    ASSERT_TRUE(Eventually([&] { return cluster_.IsSettled(); }));
  }

  bool Eventually(const std::function<bool()>& condition) {
    return cluster_.RunUntil(absl::Seconds(30), condition);
  }

  Client At(int node) { return Client(*cluster_.broker(node)); }
  v1::Cluster Describe(int node) { return cluster_.broker(node)->node().Describe(); }
  int Leader() { return cluster_.LeaderOf(kShard).value(); }
  std::vector<std::string> PullData(int node) {
    return DataOf(At(node).PullAll("billing").value());
  }

  void Isolate(int node) {
    for (int other = 0; other < SimulatedCluster::kMostNodes; ++other) {
      cluster_.network().Cut(node, other);
      cluster_.network().Cut(other, node);
    }
  }

  // Calls visit(bytes) for each segment.
  static void ForEachSegment(DiskImage& image, const std::function<void(std::string&)>& visit) {
    const std::string folder = absl::StrCat(SimulatedBroker::kFolder, "/segments");
    for (const std::string& name : image.Children(folder))
      visit(image.Find(folder + "/" + name)->bytes);
  }

  static void Damage(DiskImage& image, const std::string& text) {
    int found = 0;
    ForEachSegment(image, [&](std::string& bytes) {
      const size_t at = bytes.find(text);
      if (at == std::string::npos) return;
      bytes[at] ^= 1;
      ++found;
    });
    ASSERT_GT(found, 0) << text;
  }

  SimulatedCluster cluster_;
};

}  // namespace tidings
