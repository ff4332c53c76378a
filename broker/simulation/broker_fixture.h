#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <optional>

#include "broker/rules/test_support.h"
#include "broker/simulation/client.h"

namespace tidings {

// A simulated broker that has the topic "orders".
class BrokerFixture : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(Passes(Start({})));
    ASSERT_TRUE(Passes(client_->CreateTopic("orders")));
  }

  // Kills the broker, and starts another on its disk after `downtime`.
  absl::Status Restart(absl::Duration downtime = absl::Seconds(1)) {
    return Start({.now = Now() + downtime, .image = image().AfterKill()});
  }

  absl::Status Start(SimulatedBroker::Options options) {
    options.observer = [this](SimulatedDisk::Operation operation, const std::string& path) {
      return observer_ ? observer_(operation, path) : SimulatedDisk::Outcome::kDone;
    };
    options.node.feed_limits = limits_;
    broker_ = std::make_unique<SimulatedBroker>(std::move(options));
    client_.emplace(*broker_);
    return broker_->Start();
  }

  // Also gives the broker the few seconds that its upkeep takes.
  void Pass(absl::Duration duration) {
    broker_->scheduler().Skip(duration);
    broker_->RunFor(absl::Seconds(5));
  }

  Received Pull(const std::string& subscription) { return client_->PullAll(subscription).value(); }
  std::vector<std::string> PullData(const std::string& subscription) {
    return DataOf(Pull(subscription));
  }
  v1::RegionBacklog Figures(const std::string& subscription) {
    return client_->Backlog(subscription).value();
  }
  int64_t Unacked(const std::string& subscription) { return Figures(subscription).messages(); }

  // A stream that adds what it gets to `received`.
  HangUp Subscribe(const std::string& subscription, Received& received,
                   const std::string& client_id = "") {
    return client_->Subscribe(
        subscription, 1000,
        [&received](const auto& response) {
          if (response.ok()) received.insert(received.end(), response->begin(), response->end());
        },
        client_id);
  }

  // In order.
  std::vector<std::string> SegmentPaths() {
    const std::string folder = std::string(SimulatedBroker::kFolder) + "/segments";
    std::vector<std::string> paths = image().Children(folder);
    for (std::string& path : paths) path.insert(0, folder + "/");
    return paths;
  }

  size_t SegmentBytes() {
    size_t bytes = 0;
    for (const std::string& path : SegmentPaths()) bytes += image().Find(path)->bytes.size();
    return bytes;
  }

  DiskImage& image() { return broker_->disk().image(); }
  absl::Time Now() { return broker_->scheduler().now(); }

  FeedLimits limits_;  // From the next start on.
  SimulatedDisk::Observer observer_;
  std::unique_ptr<SimulatedBroker> broker_;
  std::optional<Client> client_;
};

}  // namespace tidings

#define ASSERT_OK(result) ASSERT_TRUE(Passes(result))
