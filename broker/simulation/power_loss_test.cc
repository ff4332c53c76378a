#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/match.h"
#include "broker/simulation/seeds.h"
#include "broker/simulation/workload.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using Operation = SimulatedDisk::Operation;
using Outcome = SimulatedDisk::Outcome;
using testing::HasSubstr;

constexpr int kLives = 3;

// Runs a workload through several lives of a broker. Before every change to the disk, those of
// recovery too, it cuts the power to a copy, starts another broker on that, and checks its
// promises.
class PowerLossRun {
 public:
  // `skips` picks changes that the disk only pretends to make.
  explicit PowerLossRun(uint64_t seed,
                        std::function<bool(Operation, const std::string&)> skips = nullptr)
      : random_(seed), workload_(seed, promises_), skips_(std::move(skips)) {}

  absl::Status Run() {
    SimulatedBroker::Options options;
    for (int life = 0; life < kLives; ++life) {
      options.seed = random_();
      options.observer = std::bind_front(&PowerLossRun::BeforeChange, this);
      SimulatedBroker broker(options);
      broker_ = &broker;
      RETURN_IF_ERROR(broker.Start());
      RETURN_IF_ERROR(workload_.Run(broker));
      BeforeChange(Operation::kSync, "the end");
      broker_ = nullptr;
      RETURN_IF_ERROR(verdict_);

      const DiskImage& image = broker.disk().image();
      options.image = random_() % 2 == 0 ? image.AfterKill() : image.AfterPowerLoss(random_);
      options.now = broker.scheduler().now() + absl::Seconds(1);
    }
    return absl::OkStatus();
  }

  int power_losses() const { return power_losses_; }
  int deleted_segments() const { return deleted_segments_; }

 private:
  Outcome BeforeChange(Operation operation, const std::string& path) {
    if (operation == Operation::kDelete && absl::EndsWith(path, ".segment")) ++deleted_segments_;
    if (broker_ != nullptr && verdict_.ok()) {
      ++power_losses_;
      if (const absl::Status status = CutPowerAndCheck(); !status.ok()) {
        verdict_ = absl::InternalError(
            absl::StrCat("power loss ", power_losses_, ", at ", path, ": ", status.ToString()));
      }
    }
    return skips_ && skips_(operation, path) ? Outcome::kSilentlySkipped : Outcome::kDone;
  }

  absl::Status CutPowerAndCheck() {
    SimulatedBroker survivor({.seed = random_(),
                              .now = broker_->scheduler().now() + absl::Seconds(1),
                              .image = broker_->disk().image().AfterPowerLoss(random_)});
    RETURN_IF_ERROR(survivor.Start());
    Client client(survivor);
    RETURN_IF_ERROR(promises_.Check(client));
    return survivor.disk_failure();
  }

  std::mt19937_64 random_;
  Promises promises_;
  Workload workload_;
  const std::function<bool(Operation, const std::string&)> skips_;
  SimulatedBroker* broker_ = nullptr;
  absl::Status verdict_;
  int power_losses_ = 0;
  int deleted_segments_ = 0;
};

class PowerLoss : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seed, PowerLoss, testing::Range(0, Seeds(2).count));

TEST_P(PowerLoss, AtAnyChangeToTheDiskBreaksNoPromise) {
  PowerLossRun run(GetParam());
  ASSERT_EQ(run.Run(), absl::OkStatus());
  RecordProperty("power_losses", run.power_losses());
  EXPECT_GT(run.power_losses(), 300);
  EXPECT_GT(run.deleted_segments(), 0);
}

TEST(PowerLossCheck, CatchesADiskThatHasGoneBackInTime) {
  SimulatedBroker broker({});
  Promises promises;
  ASSERT_EQ(broker.Start(), absl::OkStatus());
  ASSERT_EQ(Workload(0, promises).Run(broker), absl::OkStatus());
  broker.RunFor(absl::Seconds(1));
  const DiskImage earlier = broker.disk().image().AfterKill();

  const auto& [id, holder] = *std::ranges::find_if(promises.holders, [](const auto& item) {
    return item.second.exists == Promises::Truth::kYes;
  });
  ASSERT_EQ(Client(broker).Publish(holder.topic, {"recent"}), absl::OkStatus());
  promises.holders.at(id).has["recent"] = Promises::Truth::kYes;
  promises.confirmed_ids["recent"] = "";

  SimulatedBroker restored({.now = broker.scheduler().now(), .image = earlier});
  ASSERT_EQ(restored.Start(), absl::OkStatus());
  Client client(restored);
  EXPECT_THAT(promises.Check(client).ToString(), HasSubstr("lost recent"));
}

TEST(PowerLossCheck, CatchesALogThatIsNotSynced) {
  PowerLossRun run(0, [syncs = 0](Operation operation, const std::string& path) mutable {
    // The first ones go through, so that there are messages to lose.
    return operation == Operation::kSync && absl::EndsWith(path, ".segment") && ++syncs > 16;
  });
  EXPECT_THAT(run.Run().ToString(), HasSubstr("power loss"));
}

TEST(PowerLossCheck, CatchesSegmentNamesThatAreNotSynced) {
  PowerLossRun run(0, [](Operation operation, const std::string& path) {
    return operation == Operation::kSync && absl::EndsWith(path, "/segments");
  });
  EXPECT_THAT(run.Run().ToString(), HasSubstr("power loss"));
}

TEST(PowerLossCheck, CatchesCheckpointsThatAreNotSynced) {
  PowerLossRun run(0, [syncs = 0](Operation operation, const std::string& path) mutable {
    // The first one holds the volume's identity.
    return operation == Operation::kSync && absl::EndsWith(path, ".log") && ++syncs > 1;
  });
  EXPECT_THAT(run.Run().ToString(), HasSubstr("power loss"));
}

}  // namespace
}  // namespace tidings
