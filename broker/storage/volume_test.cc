#include <sys/fsuid.h>

#include "broker/storage/test_support.h"

namespace tidings {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class VolumeTest : public testing::Test {
 protected:
  // Leaves the index with rows in a table and in its log.
  void SetUp() override {
    for (const uint64_t row : {1, 2}) {
      ASSERT_OK(Reopen());
      ASSERT_OK(WriteRow(row));
    }
  }

  absl::Status Reopen(NodeId node = NodeId{3}) {
    volume_.reset();
    ASSIGN_OR_RETURN(volume_, Volume::Open(RealDisk(), {.path = folder_.path(), .node = node}));
    return absl::OkStatus();
  }

  absl::Status WriteRow(uint64_t number) {
    Batch batch;
    batch.Put(Key(Table::kCatalog, {number}), "");
    return volume_->database().Write(batch);
  }

  absl::Status JoinCluster(uint64_t cluster_id) {
    stored::Identity identity = volume_->identity();
    identity.set_cluster_id(cluster_id);
    return volume_->SaveIdentity(identity);
  }

  // Closes the volume, and returns the last of its files with `part` in its path.
  fs::path Find(const std::string& part) {
    volume_.reset();
    fs::path found;
    for (const fs::path& path : fs::recursive_directory_iterator(folder_.path())) {
      const std::string name = path.lexically_relative(folder_.path());
      if (absl::StrContains(name, part) && (found.empty() || fs::is_regular_file(found))) {
        found = std::max(found, path);
      }
    }
    CHECK(!found.empty());
    return found;
  }

  void RestoreFrom(const TempFolder& copy) {
    volume_.reset();
    fs::remove_all(folder_.path());
    fs::copy(copy.path(), folder_.path(), fs::copy_options::recursive);
  }

  TempFolder folder_;
  std::unique_ptr<Volume> volume_;
};

TEST_F(VolumeTest, KeepsTheIdentityThatWasSaved) {
  const MemberId member = volume_->identity().member_id();
  EXPECT_EQ(NodeOf(member), NodeId{3});
  ASSERT_OK(JoinCluster(7));
  EXPECT_EQ(volume_->identity().cluster_id(), 0);
  ASSERT_OK(Reopen());
  EXPECT_EQ(volume_->identity().cluster_id(), 7);
  EXPECT_EQ(volume_->identity().member_id(), member);
}

TEST_F(VolumeTest, RefusesAnotherNode) {
  const absl::Status status = Reopen(NodeId{4});
  EXPECT_TRUE(absl::IsFailedPrecondition(status));
  EXPECT_THAT(status.ToString(), HasSubstr("is the volume of node 3"));
}

TEST_F(VolumeTest, OneThatIsInUseIsNeitherOpenedNorSetAside) {
  EXPECT_TRUE(
      absl::IsFailedPrecondition(Volume::Open(RealDisk(), {.path = folder_.path()}).status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(Volume::SetAside(RealDisk(), folder_.path())));
  ASSERT_OK(Reopen());
}

TEST_F(VolumeTest, AnotherVersionIsNotDamage) {
  std::ofstream(Find("FORMAT")) << "tidings-data 1\n";
  EXPECT_TRUE(absl::IsFailedPrecondition(Reopen()));
}

TEST_F(VolumeTest, MissingPermissionsAreNotDamage) {
  constexpr uid_t kNobody = 65534;
  for (const char* part : {"FORMAT", "segments", "index", "CURRENT", "MANIFEST", ".sst", ".log"}) {
    const fs::path closed = Find(part);
    fs::permissions(folder_.path(), fs::perms::all);
    for (const fs::path& path : fs::recursive_directory_iterator(folder_.path())) {
      fs::permissions(path, fs::perms::all);
    }
    fs::permissions(closed, fs::perms::none);
    const uid_t user = setfsuid(kNobody);  // Root would read it anyway.
    const bool readable = std::ifstream(closed).is_open();
    const absl::Status status = Reopen();
    setfsuid(user);
    fs::permissions(closed, fs::perms::all);
    if (readable) GTEST_SKIP() << "this user cannot be denied a file";
    EXPECT_FALSE(status.ok() || absl::IsDataLoss(status)) << part << ": " << status;
  }
}

class VolumeDamage : public VolumeTest, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(File, VolumeDamage,
                         testing::Values("FORMAT", "CURRENT", "MANIFEST", ".sst"));

TEST_P(VolumeDamage, DeletedIsDataLoss) {
  fs::remove(Find(GetParam()));
  EXPECT_THAT(Reopen(), IsDataLoss(folder_.path()));
}

TEST_P(VolumeDamage, HalvedIsDataLoss) {
  const fs::path path = Find(GetParam());
  fs::resize_file(path, fs::file_size(path) / 2);
  EXPECT_THAT(Reopen(), IsDataLoss(folder_.path()));
}

TEST_P(VolumeDamage, FlippedIsDataLoss) {
  FlipBit(Find(GetParam()), 2);
  EXPECT_THAT(Reopen(), IsDataLoss(folder_.path()));
}

TEST_P(VolumeDamage, AFlipAnywhereIsHarmlessOrDataLoss) {
  const fs::path path = Find(GetParam());
  const TempFolder copy;
  fs::copy(folder_.path(), copy.path(), fs::copy_options::recursive);
  const size_t size = fs::file_size(path);
  for (size_t position = 0; position < size; position += 1 + size / 32) {
    FlipBit(path, static_cast<std::streamoff>(position));
    const absl::Status status = Reopen();
    EXPECT_TRUE(status.ok() || absl::IsDataLoss(status) ||
                absl::StrContains(status.message(), "\"tidings-data 2\""))
        << position << ": " << status;
    RestoreFrom(copy);
  }
}

TEST_F(VolumeTest, AMissingFolderIsDataLoss) {
  for (const std::string name : {"index", "segments"}) {
    fs::remove_all(Find(name));
    EXPECT_THAT(Reopen(), IsDataLoss(name + " is missing"));
  }
}

TEST_F(VolumeTest, AnIndexNeverOpensWithAGapInItsWrites) {
  ASSERT_OK(Reopen());
  ASSERT_OK(WriteRow(3));
  const fs::path manifest = Find("MANIFEST");
  const TempFolder copy;
  fs::copy(folder_.path(), copy.path(), fs::copy_options::recursive);
  for (size_t size = fs::file_size(manifest) - 1; size > 16; size -= 16) {
    RestoreFrom(copy);
    fs::resize_file(manifest, size);
    if (const absl::Status status = Reopen(); !status.ok()) {
      EXPECT_THAT(status, IsDataLoss("index is damaged")) << size;
      continue;
    }
    stored::Identity any;
    const auto has = [&](uint64_t row) {
      return volume_->database().Get(Key(Table::kCatalog, {row}), any).value();
    };
    EXPECT_TRUE(has(1) >= has(2) && has(2) >= has(3)) << size;
  }
}

TEST_F(VolumeTest, AnIndexThatHasForgottenItsClusterIsDataLoss) {
  ASSERT_OK(JoinCluster(7));
  fs::resize_file(Find(".log"), 0);
  EXPECT_THAT(Reopen(), IsDataLoss("lost the volume's identity"));
}

TEST_F(VolumeTest, OneThatIsMarkedAndSetAsideMakesWayForANewMember) {
  for (const std::string aside : {"/damaged-1", "/damaged-2"}) {
    const MemberId member = volume_->identity().member_id();
    ASSERT_OK(JoinCluster(7));
    ASSERT_OK(volume_->MarkDamaged());
    EXPECT_THAT(Reopen(), IsDataLoss("found damage"));
    ASSERT_OK(Volume::SetAside(RealDisk(), folder_.path()));
    ASSERT_OK(Reopen());
    EXPECT_NE(volume_->identity().member_id(), member);
    EXPECT_EQ(volume_->identity().cluster_id(), 0);
    EXPECT_TRUE(volume_->has_set_aside());
    EXPECT_TRUE(fs::exists(folder_.path() + aside + "/index/CURRENT"));
  }
  ASSERT_OK(volume_->DeleteSetAside());
  ASSERT_OK(Reopen());
  EXPECT_FALSE(volume_->has_set_aside());
}

}  // namespace
}  // namespace tidings
