#include <random>

#include "broker/simulation/simulated_disk.h"
#include "broker/storage/test_support.h"

namespace tidings {
namespace {

using Operation = SimulatedDisk::Operation;
using Outcome = SimulatedDisk::Outcome;

constexpr int kSeeds = 3;
const Volume::Options kOptions{.path = "/data", .segment_bytes = 1024};

Outcome Obey(Operation /*operation*/, const std::string& /*path*/) { return Outcome::kDone; }

DiskImage EmptyImage() {
  DiskImage image;
  image.Create(kOptions.path);
  image.SyncFolder("");
  return image;
}

class Crash : public testing::TestWithParam<int> {
 protected:
  // Runs `work`, and returns what a kill and a power loss before each of its changes would leave.
  std::vector<DiskImage> CrashesOf(DiskImage image, const std::function<void(Disk&)>& work,
                                   const std::function<void()>& at_each = nullptr) {
    std::vector<DiskImage> crashes;
    std::optional<SimulatedDisk> disk;
    const auto crash = [&] {
      for (DiskImage left : {disk->image().AfterKill(), disk->image().AfterPowerLoss(random_)}) {
        crashes.push_back(std::move(left));
        if (at_each) at_each();
      }
      return Outcome::kDone;
    };
    disk.emplace(std::move(image), [&](Operation, const std::string&) { return crash(); });
    work(disk->disk());
    crash();
    return crashes;
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Seed, Crash, testing::Range(0, kSeeds));

TEST_P(Crash, IsNeverTakenForDamageAndLosesNoSyncedFrame) {
  DiskImage image = EmptyImage();
  for (int life = 0; life < 3; ++life) {
    std::vector<std::string> written;
    size_t promised = 0;
    std::vector<size_t> promised_at_crash;
    const auto work = [&](Disk& disk) {
      const auto log = TestLog::Open(disk, kOptions).value();
      written = log->RecoveredPayloads();
      for (int i = 0; i < 6; ++i) {
        promised = written.size();
        std::vector<Frame> frames;
        for (size_t count = 1 + random_() % 3; count > 0; --count) {
          written.emplace_back(random_() % (i == 3 ? 2000 : 300), static_cast<char>(random_() % 3));
          frames.push_back(MakeFrame(written.back()));
        }
        ASSERT_OK(log->Append(std::move(frames)).status());
      }
      promised = written.size();
    };
    const std::vector<DiskImage> crashes =
        CrashesOf(image, work, [&] { promised_at_crash.push_back(promised); });

    for (size_t i = 0; i < crashes.size(); ++i) {
      SimulatedDisk disk(crashes[i].AfterKill(), Obey);
      const auto log = TestLog::Open(disk.disk(), kOptions);
      ASSERT_OK(log.status()) << "life " << life << ", crash " << i;
      const std::vector<std::string> found = (*log)->RecoveredPayloads();
      ASSERT_GE(found.size(), promised_at_crash[i]);
      ASSERT_EQ(std::ranges::mismatch(found, written).in1, found.end());
    }
    image = crashes[random_() % crashes.size()];
  }
}

TEST_P(Crash, NeverLeavesAVolumeHalfSetAside) {
  SimulatedDisk first(EmptyImage(), Obey);
  MemberId old_member = 0;
  {
    const auto log = TestLog::Open(first.disk(), kOptions).value();
    ASSERT_OK(log->Append({MakeFrame("old")}).status());
    ASSERT_OK(log->volume().SaveIdentity(log->volume().identity()));
    ASSERT_OK(log->volume().MarkDamaged());
    old_member = log->volume().identity().member_id();
  }
  const auto set_aside = [](Disk& disk) { ASSERT_OK(Volume::SetAside(disk, kOptions.path)); };
  for (const DiskImage& image : CrashesOf(first.image().AfterKill(), set_aside)) {
    SimulatedDisk disk(image, Obey);
    auto log = TestLog::Open(disk.disk(), kOptions);
    if (absl::IsDataLoss(log.status())) {
      set_aside(disk.disk());
      log = TestLog::Open(disk.disk(), kOptions);
    }
    ASSERT_OK(log.status());
    EXPECT_NE((*log)->volume().identity().member_id(), old_member);
    EXPECT_THAT((*log)->RecoveredPayloads(), testing::IsEmpty());
    EXPECT_THAT(disk.image().Children("/data/damaged-1"),
                testing::ElementsAre("DAMAGED", "FORMAT", "WITNESS-2", "index", "segments"));
    ASSERT_OK((*log)->volume().DeleteSetAside());
    EXPECT_EQ(disk.image().AfterPowerLoss(random_).Find("/data/damaged-1"), nullptr);
  }
}

TEST(FailedSync, ARestartSeesWhatTheDiskHasAndNotTheCache) {
  bool failing = false;
  SimulatedDisk disk(EmptyImage(), [&](Operation operation, const std::string&) {
    return failing && operation == Operation::kSync ? Outcome::kFailed : Outcome::kDone;
  });
  auto log = TestLog::Open(disk.disk(), kOptions).value();
  ASSERT_OK(log->Append({MakeFrame("synced")}).status());
  failing = true;
  EXPECT_FALSE(log->Append({MakeFrame("only cached")}).ok());
  failing = false;

  SimulatedDisk restarted(disk.image().AfterKill(), Obey);
  EXPECT_THAT(TestLog::Open(restarted.disk(), kOptions).value()->RecoveredPayloads(),
              testing::ElementsAre("synced"));
}

}  // namespace
}  // namespace tidings
