#include "broker/simulation/broker_fixture.h"
#include "broker/simulation/features.h"

namespace tidings {
namespace {

// A filtered subscription that seeks back over many messages, which it has to read to filter.
class FilteredSeek : public BrokerFixture, public testing::WithParamInterface<Client::SeekTarget> {
 protected:
  void SetUp() override {
    BrokerFixture::SetUp();
    ASSERT_OK(client_->CreateTopic("history", "message_retention_duration { seconds: 86400 }"));
    ASSERT_OK(client_->CreateSubscription("all", "history"));
    ASSERT_OK(client_->CreateSnapshot("start", "all"));
    for (int request = 0; request < 300; ++request) ASSERT_NO_FATAL_FAILURE(Publish(100));
    ASSERT_OK(client_->CreateSubscription("red", "history", features_.Settings()));
    ASSERT_NO_FATAL_FAILURE(Publish(100));
    Pass(absl::ZeroDuration());
  }

  void Publish(int count) {
    Messages messages;
    for (int i = 0; i < count; ++i) {
      messages.push_back(RandomMessage(random_, absl::StrCat(++published_), ""));
      if (features_.Admits(messages.back())) admitted_.push_back(messages.back());
    }
    ASSERT_OK(client_->PublishMessages("history", messages));
  }

  void ExpectAllAdmittedAndNoOthers() {
    const v1::RegionBacklog figures = Figures("red");
    EXPECT_EQ(figures.messages(), admitted_.size());
    EXPECT_EQ(figures.bytes(), FiguresOf(admitted_).bytes());
    std::vector<std::string> expected;
    for (const pubsub::PubsubMessage& message : admitted_) expected.push_back(message.data());
    std::ranges::sort(expected);
    EXPECT_TRUE(PullData("red") == expected);
  }

  const Features features_{.filter = 1, .lease = absl::Minutes(10)};
  std::mt19937_64 random_{1};
  int published_ = 0;
  Messages admitted_;
};
INSTANTIATE_TEST_SUITE_P(To, FilteredSeek,
                         testing::Values(Client::SeekTarget("start"),
                                         Client::SeekTarget(absl::UnixEpoch())));

TEST_P(FilteredSeek, IsCompleteOnReturnAndAfterAKillInItsMiddle) {
  std::vector<DiskImage> images;
  observer_ = [&](SimulatedDisk::Operation operation, const std::string& path) {
    if (operation == SimulatedDisk::Operation::kSync && path.ends_with(".segment")) {
      images.push_back(image().AfterKill());
    }
    return SimulatedDisk::Outcome::kDone;
  };
  ASSERT_OK(client_->Seek("red", GetParam(), "back"));
  observer_ = nullptr;
  ExpectAllAdmittedAndNoOthers();

  ASSERT_GE(images.size(), 4);
  const Messages admitted = admitted_;
  for (const size_t moment : {images.size() / 3, images.size() / 2, images.size() * 3 / 4}) {
    SCOPED_TRACE(absl::StrCat("at sync ", moment, " of ", images.size()));
    admitted_ = admitted;
    ASSERT_OK(Start({.now = Now(), .image = images[moment].AfterKill()}));
    ASSERT_NO_FATAL_FAILURE(Publish(10));
    // This only waits for the seek that was begun.
    ASSERT_FALSE(client_->Seek("red", GetParam(), "back").value());
    ExpectAllAdmittedAndNoOthers();
  }
}

}  // namespace
}  // namespace tidings
