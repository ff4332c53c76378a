#include "absl/strings/str_format.h"
#include "broker/storage/test_support.h"

namespace tidings {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr uint32_t kSegmentBytes = 256 << 10;
constexpr uint32_t kHeaderBytes = sizeof(FrameHeader);

class Log : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(Restart()); }

  absl::Status Restart(LogPosition start = {}) {
    log_.reset();
    ASSIGN_OR_RETURN(
        log_,
        TestLog::Open(RealDisk(), {.path = folder_.path(), .segment_bytes = kSegmentBytes}, start));
    return absl::OkStatus();
  }

  LogPosition Append(std::string payload, FrameKind kind = FrameKind::kEntry) {
    return log_->Append({MakeFrame(std::move(payload), kind)}).value().front();
  }

  std::string PathOf(uint64_t segment) const {
    return absl::StrFormat("%s/segments/%012d.segment", folder_.path(), segment);
  }

  void DamageHeader(LogPosition at) { FlipBit(PathOf(at.segment), at.position + 20); }
  void DamagePayload(LogPosition at) { FlipBit(PathOf(at.segment), at.position + kHeaderBytes); }

  TempFolder folder_;
  std::unique_ptr<TestLog> log_;
};

TEST_F(Log, ReplaysEveryKindButMovedRecords) {
  using enum FrameKind;
  ASSERT_OK(log_->Append({{.kind = kVote, .group = GroupId{2}, .term = 3, .index = 4},
                          MakeFrame(""),
                          MakeFrame("moved", kMovedRecord),
                          MakeFrame("members", kMembers),
                          MakeFrame("copy", kEntryCopy),
                          {.kind = kBase}})
                .status());
  ASSERT_OK(Restart());
  EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre("", "", "members", "copy", ""));
  EXPECT_THAT(log_->recovered().frames.front().frame,
              testing::FieldsAre(kVote, GroupId{2}, 3, 4, testing::NotNull()));
}

TEST_F(Log, AFrameThatDoesNotFitStartsASegmentThatHoldsIt) {
  const std::string large(2 * kSegmentBytes, 'x');
  const auto at = log_->Append({MakeFrame("a"), MakeFrame(large), MakeFrame("b")}).value();
  EXPECT_EQ(at[1].segment, 2);
  EXPECT_EQ(at[2].segment, 3);
  EXPECT_EQ(fs::file_size(PathOf(3)), kSegmentBytes);
  EXPECT_EQ(fs::file_size(PathOf(4)), 0);
  ASSERT_OK(Restart());
  EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre("a", large, "b"));
}

TEST_F(Log, AnUnsealedPayloadOfZerosIsNotTakenForUnusedSpace) {
  const std::string zeros(kSegmentBytes / 2, '\0');
  Append(zeros);
  const LogPosition seal = log_->synced_end();
  std::fstream(PathOf(1)).seekp(seal.position).write(zeros.data(), kHeaderBytes).flush();
  ASSERT_OK(Restart());
  EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre(zeros));
}

TEST_F(Log, ReplayFromTheSyncedEndFindsOnlyWhatCameLater) {
  Append("before");
  const LogPosition end = log_->synced_end();
  ASSERT_OK(log_->Append({}).status());
  EXPECT_EQ(log_->synced_end(), end);
  ASSERT_OK(Restart(end));
  EXPECT_THAT(log_->RecoveredPayloads(), IsEmpty());
  Append("after");
  ASSERT_OK(Restart(end));
  EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre("after"));
}

TEST_F(Log, ADamagedEntryInTheLastWriteIsReportedAtEveryRestart) {
  const auto at = log_->Append({MakeFrame("victim"), MakeFrame("moved", FrameKind::kMovedRecord),
                                MakeFrame("sound"), MakeFrame("copy", FrameKind::kEntryCopy)})
                      .value();
  for (const int i : {0, 1, 3}) DamagePayload(at[i]);
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(Restart());
    EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre("(damaged)", "sound", "(damaged)"));
  }
}

TEST_F(Log, ABadWriteWithoutASealIsTornAndStaysOut) {
  Append("kept");
  const auto at = log_->Append({MakeFrame("torn"), MakeFrame("sound")}).value();
  const LogPosition seal = log_->synced_end();
  DamagePayload(at[0]);
  DamageHeader(seal);
  ASSERT_OK(Restart());
  EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre("kept"));
  DamagePayload(at[0]);  // Sound again.
  ASSERT_OK(Restart());
  EXPECT_THAT(log_->RecoveredPayloads(), ElementsAre("kept"));
}

TEST_F(Log, ADamagedHeaderInTheLastWriteIsDataLoss) {
  DamageHeader(Append("victim"));
  EXPECT_THAT(Restart(), IsDataLoss(PathOf(1) + " is damaged at byte 96"));
}

TEST_F(Log, DamagedMembersAreDataLoss) {
  DamagePayload(Append("members", FrameKind::kMembers));
  EXPECT_THAT(Restart(), IsDataLoss("is damaged at byte"));
}

TEST_F(Log, ASegmentThatIsCutShortIsDataLoss) {
  Append("first");
  ASSERT_OK(Restart());
  Append("second");
  for (const uint64_t segment : {2, 1}) {
    for (const uint32_t size : {kSegmentBytes - 1, 2 * kHeaderBytes, kHeaderBytes, 0U}) {
      fs::resize_file(PathOf(segment), size);
      EXPECT_THAT(Restart(), IsDataLoss(PathOf(segment) + " has been cut short")) << size;
    }
  }
}

TEST_F(Log, DeletingAnyNumberOfTheLastSegmentsIsDataLoss) {
  ASSERT_OK(Restart());
  Append("message");
  for (const uint64_t segment : {3, 2, 1}) {
    ASSERT_TRUE(fs::remove(PathOf(segment)));
    EXPECT_THAT(Restart(), IsDataLoss(PathOf(segment) + " is missing"));
  }
}

TEST_F(Log, APayloadThatCannotBeReadIsDataLoss) {
  const LogPosition empty = Append("");
  const LogPosition at = Append("message");
  const auto read = [&](LogPosition from, uint32_t length) {
    return SegmentReader(log_->volume().segments()).ReadPayload(from, length);
  };
  EXPECT_EQ(*read(at, 7).value(), "message");
  EXPECT_THAT(read(empty, 0).status(), IsDataLoss("no payload"));
  fs::resize_file(PathOf(1), at.position + kHeaderBytes + 3);
  EXPECT_THAT(read(at, 7).status(), IsDataLoss("is damaged"));
  fs::remove(PathOf(1));
  EXPECT_THAT(read(at, 7).status(), IsDataLoss("is missing"));
  fs::create_directory(PathOf(1));
  EXPECT_THAT(read(at, 7).status(), IsDataLoss("cannot be read"));
}

}  // namespace
}  // namespace tidings
