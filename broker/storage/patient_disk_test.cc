#include "broker/storage/patient_disk.h"

#include <sched.h>
#include <sys/mount.h>

#include <future>

#include "broker/storage/test_support.h"

namespace tidings {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr uint64_t kMebibyte = 1 << 20;

// Before main, because threads that already run would stay in the old namespace.
const bool kHasOwnMounts =
    unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;

class FullDisk : public testing::Test {
 protected:
  void SetUp() override {
    if (!kHasOwnMounts || mount("tmpfs", folder_.path().c_str(), "tmpfs", 0, "size=64m") != 0) {
      GTEST_SKIP() << "cannot mount a tmpfs; run this under `unshare -rm`";
    }
    ASSERT_OK(Restart());
  }

  void TearDown() override {
    log_.reset();
    if (!IsSkipped()) umount2(folder_.path().c_str(), MNT_DETACH);
  }

  absl::Status Restart() {
    log_.reset();
    ASSIGN_OR_RETURN(disk_, OpenPatientDisk(folder_.path()));
    ASSIGN_OR_RETURN(log_, TestLog::Open(*disk_, SizedForDisk({.path = folder_.path()})));
    return absl::OkStatus();
  }

  void FillDisk() {
    const std::string block(4096, 'x');
    for (std::ofstream file(filler_, std::ios::app); file << block << std::flush;) {
    }
    ASSERT_EQ(fs::space(folder_.path()).available, 0);
  }

  absl::Status WriteLogAndIndex(size_t bytes) {
    RETURN_IF_ERROR(log_->Append({MakeFrame(std::string(bytes, 'm'))}).status());
    Batch batch;
    batch.Put(Key(Table::kCatalog), std::string(bytes / 8, 'r'));
    return log_->volume().database().Write(batch);
  }

  uint64_t BallastBytes() const { return fs::file_size(folder_.path() + "/BALLAST"); }

  TempFolder folder_;
  const std::string filler_ = folder_.path() + "/filler";
  std::unique_ptr<Disk> disk_;
  std::unique_ptr<TestLog> log_;
};

TEST_F(FullDisk, SizesFollowTheCapacity) {
  EXPECT_EQ(log_->volume().segments().SizeOf(1).value(), 4 * kMebibyte);
  EXPECT_EQ(BallastBytes(), 8 * kMebibyte);
  const int64_t room = log_->volume().Room().value();
  EXPECT_EQ(room, fs::space(folder_.path()).available - 16 * kMebibyte);
}

TEST_F(FullDisk, WritesGoOnFromTheBallastWhichThenGrowsBack) {
  FillDisk();
  EXPECT_LT(log_->volume().Room().value(), 0);
  for (int i = 0; i < 700; ++i) ASSERT_OK(WriteLogAndIndex(10'000));
  EXPECT_EQ(log_->volume().segments().SizeOf(log_->synced_end().segment).value(), kMebibyte);
  EXPECT_LT(BallastBytes(), 5 * kMebibyte);

  fs::remove(filler_);
  EXPECT_GT(log_->volume().Room().value(), 0);
  EXPECT_EQ(BallastBytes(), 8 * kMebibyte);
}

TEST_F(FullDisk, AVolumeOpensOnIt) {
  for (size_t restarts = 1; restarts <= 3; ++restarts) {
    ASSERT_OK(WriteLogAndIndex(10'000));
    log_.reset();
    FillDisk();
    ASSERT_OK(Restart());
    EXPECT_EQ(log_->recovered().frames.size(), restarts);
  }
}

TEST_F(FullDisk, WithTheBallastGoneAWriteWaitsForSpace) {
  FillDisk();
  auto written = std::async(std::launch::async, [&] { return WriteLogAndIndex(10 * kMebibyte); });
  while (BallastBytes() > 0 && written.wait_for(1ms) == std::future_status::timeout) {
  }
  EXPECT_EQ(written.wait_for(200ms), std::future_status::timeout);
  fs::remove(filler_);
  ASSERT_OK(written.get());
  ASSERT_OK(Restart());
  EXPECT_TRUE(log_->RecoveredPayloads() == std::vector{std::string(10 * kMebibyte, 'm')});
}

}  // namespace
}  // namespace tidings
