#include "absl/strings/match.h"
#include "broker/simulation/broker_fixture.h"

namespace tidings {
namespace {

using Operation = SimulatedDisk::Operation;
using Outcome = SimulatedDisk::Outcome;
using testing::ElementsAre;

constexpr absl::StatusCode kDataLoss = absl::StatusCode::kDataLoss;

class DiskFault : public BrokerFixture {
 protected:
  void SetUp() override {
    BrokerFixture::SetUp();
    ASSERT_OK(client_->CreateSubscription("billing", "orders"));
  }

  void FailOnce(Operation failing, const std::string& suffix) {
    observer_ = [=, failed = false](Operation operation, const std::string& path) mutable {
      const bool chosen = operation == failing && absl::EndsWith(path, suffix);
      return chosen && !std::exchange(failed, true) ? Outcome::kFailed : Outcome::kDone;
    };
  }

  // Flips a bit of `text` in the segment that has it, and returns that segment's path.
  std::string Damage(const std::string& text) {
    for (const std::string& path : SegmentPaths()) {
      std::string& bytes = image().Find(path)->bytes;
      if (const size_t at = bytes.find(text); at != std::string::npos) {
        bytes[at] ^= 1;
        return path;
      }
    }
    ADD_FAILURE() << "no segment has " << text;
    return "";
  }
};

TEST_F(DiskFault, NothingIsConfirmedAfterAFailedSync) {
  ASSERT_OK(client_->Publish("orders", {"confirmed"}));
  FailOnce(Operation::kSync, ".segment");
  EXPECT_FALSE(client_->Publish("orders", {"unsynced"}).ok());
  EXPECT_FALSE(client_->Publish("orders", {"later"}).ok());
  EXPECT_FALSE(broker_->disk_failure().ok());

  ASSERT_OK(Restart());
  EXPECT_THAT(PullData("billing"), testing::Contains("confirmed"));
}

TEST_F(DiskFault, NothingIsConfirmedAfterAFailedWrite) {
  FailOnce(Operation::kWrite, ".segment");
  EXPECT_FALSE(client_->Publish("orders", {"unwritten"}).ok());
  EXPECT_FALSE(broker_->disk_failure().ok());
}

TEST_F(DiskFault, AFailedCheckpointLosesNothing) {
  ASSERT_OK(client_->Publish("orders", {"confirmed"}));
  FailOnce(Operation::kWrite, ".log");
  Pass(absl::ZeroDuration());
  EXPECT_FALSE(broker_->disk_failure().ok());

  ASSERT_OK(Restart());
  EXPECT_THAT(PullData("billing"), ElementsAre("confirmed"));
}

TEST_F(DiskFault, ANearlyFullDiskRefusesOnlyPublishesUntilThereIsRoom) {
  ASSERT_OK(client_->Publish("orders", {"early"}));
  broker_->disk().SetFreeBytes(1 << 20);
  Pass(absl::ZeroDuration());
  EXPECT_TRUE(Fails(client_->Publish("orders", {"refused"}), "nearly full",
                    absl::StatusCode::kUnavailable));
  ASSERT_OK(client_->Ack("billing", Pull("billing")));

  broker_->disk().SetFreeBytes(1 << 30);
  Pass(absl::ZeroDuration());
  ASSERT_OK(client_->Publish("orders", {"late"}));
  EXPECT_THAT(PullData("billing"), ElementsAre("late"));
}

TEST_F(DiskFault, ABurstOfPublishesDoesNotEatTheReserve) {
  constexpr int kBurst = 50;
  broker_->disk().SetFreeBytes((256 << 20) + 100'000);
  Pass(absl::ZeroDuration());
  int answered = 0;
  int confirmed = 0;
  for (int i = 0; i < kBurst; ++i) {
    client_->Publish("orders", {std::string(10'000, 'x')}, [&](const auto& response) {
      ++answered;
      confirmed += response.ok();
    });
  }
  ASSERT_TRUE(broker_->RunUntil([&] { return answered == kBurst; }));
  EXPECT_EQ(confirmed, 10);
}

TEST_F(DiskFault, DamageBeforeLaterWritesIsNotTakenForATornTail) {
  ASSERT_OK(client_->Publish("orders", {"victim"}));
  ASSERT_OK(client_->Publish("orders", {"witness"}));
  const std::string path = Damage("victim");
  EXPECT_TRUE(Fails(Restart(), path + " is damaged", kDataLoss));
}

TEST_F(DiskFault, ADamagedMessageIsHeldBackAndTheOthersGo) {
  for (const char* data : {"first", "victim", "last"}) {
    ASSERT_OK(client_->Publish("orders", {data}));
  }
  Pass(absl::ZeroDuration());
  const std::string path = Damage("victim");
  ASSERT_OK(Restart());
  const Received sound = Pull("billing");
  EXPECT_THAT(DataOf(sound), ElementsAre("first", "last"));

  ASSERT_OK(client_->Ack("billing", sound));
  Pass(absl::Minutes(2));
  EXPECT_EQ(Unacked("billing"), 1);
  EXPECT_NE(image().Find(path), nullptr) << "the damaged segment is kept";
}

TEST_F(DiskFault, AMissingSegmentIsRefused) {
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(client_->Publish("orders", {std::string(SimulatedBroker::kSegmentBytes, 'x')}));
  }
  Pass(absl::ZeroDuration());
  const DiskImage whole = image().AfterKill();
  const std::vector<std::string> paths = SegmentPaths();
  ASSERT_GE(paths.size(), 3);
  for (const std::string& path : paths) {
    DiskImage lacking = whole.AfterKill();
    lacking.Remove(path);
    EXPECT_TRUE(Fails(Start({.image = lacking}), path + " is missing", kDataLoss));
  }
}

TEST_F(DiskFault, AnIndexThatHasLostItsLogIsRefusedOnceSegmentsAreGone) {
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(client_->Publish("orders", {std::string(SimulatedBroker::kSegmentBytes, 'x')}));
  }
  ASSERT_OK(client_->Ack("billing", Pull("billing")));
  Pass(absl::ZeroDuration());
  for (const std::string& name : image().Children("/data/index")) {
    if (absl::EndsWith(name, ".log")) image().Find("/data/index/" + name)->bytes.at(200) ^= 1;
  }
  EXPECT_TRUE(Fails(Restart(), "index is damaged", kDataLoss));
}

TEST_F(DiskFault, MessagesWithoutTheirFormatFileAreNotOverwritten) {
  ASSERT_OK(client_->Publish("orders", {"order"}));
  image().Remove("/data/FORMAT");
  EXPECT_TRUE(Fails(Restart(), "no FORMAT file", kDataLoss));
}

}  // namespace
}  // namespace tidings
