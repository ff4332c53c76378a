// What a real API server cannot be made to do on demand. The rest is tested against one, in e2e/.

#include "operator/kube/client.h"

#include <gmock/gmock.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "operator/kube/event_recorder.h"

namespace tidings::kube {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Streams a body one byte at a time.
struct ScriptedTransport : HttpTransport {
  absl::StatusOr<HttpResponse> Send(const HttpRequest& request, const Identity&,
                                    const std::stop_token&) override {
    requests.push_back(request);
    if (responses.empty()) return absl::InternalError("the script has ended");
    const HttpResponse response = responses.front();
    responses.pop_front();
    if (!request.on_data) return response;
    for (const char& byte : response.body) {
      if (!request.on_data({&byte, 1})) break;
    }
    return response;
  }

  std::deque<HttpResponse> responses;
  std::vector<HttpRequest> requests;
};

class KubeClient : public ::testing::Test {
 protected:
  void Answer(int status, std::string body, std::string retry_after = "") {
    script_->responses.push_back({status, std::move(retry_after), std::move(body)});
  }

  void AnswerPage(absl::string_view items, absl::string_view next) {
    Answer(200, absl::StrCat(R"({"metadata":{"resourceVersion":"7","continue":")", next,
                             R"("},"items":[)", items, "]}"));
  }

  absl::Status Watch(std::string lines) {
    Answer(200, std::move(lines));
    return client_.Watch("/things", "1", [&](const std::string& type, const Json& object) {
      events_.push_back(type + " " + StringAt(object, "metadata.resourceVersion"));
    });
  }

  ScriptedTransport* script_ = new ScriptedTransport;
  Client client_{{}, std::unique_ptr<HttpTransport>(script_), {}};
  std::vector<std::string> events_;
};

const std::string kAdded = R"({"type":"ADDED","object":{"metadata":{"resourceVersion":"2"}}})"
                           "\n";

TEST_F(KubeClient, EmptyPageIsNotTheEndOfAList) {
  AnswerPage("1", "a");
  AnswerPage("", "b");
  AnswerPage("2", "");

  EXPECT_EQ(Serialize(At(client_.List("/things").value(), "items")), "[1,2]");
  EXPECT_EQ(script_->requests[2].query.at("continue"), "b");
}

TEST_F(KubeClient, ListStartsAgainWhenItsTokenExpires) {
  AnswerPage("1", "a");
  Answer(410, "{}");
  AnswerPage("3", "");

  EXPECT_EQ(Serialize(At(client_.List("/things").value(), "items")), "[3]");
  EXPECT_FALSE(script_->requests[2].query.contains("continue"));
}

TEST_F(KubeClient, AnswerThatIsNoListIsNotAnEmptyList) {
  Answer(200, "{}");
  Answer(200, "<html>sign in</html>");

  EXPECT_THAT(client_.List("/things").status().ToString(), HasSubstr("not a list"));
  EXPECT_THAT(client_.List("/things").status().ToString(), HasSubstr("sign in"));
}

TEST_F(KubeClient, WatchJoinsChunksAndDropsALineThatWasCutShort) {
  EXPECT_TRUE(Watch(kAdded + kAdded + R"({"type":"DELETED","obj)").ok());
  EXPECT_THAT(events_, ElementsAre("ADDED 2", "ADDED 2"));
}

TEST_F(KubeClient, ExpiredVersionInsideA200EndsTheWatch) {
  EXPECT_TRUE(absl::IsOutOfRange(
      Watch(kAdded + R"({"type":"ERROR","object":{"code":410}})" + "\n" + kAdded)));
  EXPECT_THAT(events_, ElementsAre("ADDED 2"));
}

TEST_F(KubeClient, VersionFromBeforeARestoreCountsAsExpiredAndIsNotRetried) {
  Answer(504, R"({"message":"Timeout: Too large resource version: 9, current: 3"})", "0");

  EXPECT_TRUE(absl::IsOutOfRange(client_.Get("/things").status()));
}

TEST_F(KubeClient, RetryAfterIsObeyedForTenAttempts) {
  for (int i = 0; i < 11; ++i) Answer(429, "slow down", "0");

  EXPECT_TRUE(absl::IsUnavailable(client_.Get("/things").status()));
  EXPECT_EQ(script_->requests.size(), 10);
}

TEST_F(KubeClient, UnauthorizedIsRetriedOnce) {
  for (int i = 0; i < 3; ++i) Answer(401, "");

  EXPECT_TRUE(absl::IsUnauthenticated(client_.Get("/things").status()));
  EXPECT_EQ(script_->requests.size(), 2);
}

TEST_F(KubeClient, ConflictDiffersFromAlreadyExists) {
  Answer(409, R"({"reason":"Conflict"})");
  Answer(409, R"({"reason":"AlreadyExists"})");

  EXPECT_TRUE(absl::IsAborted(client_.MergePatch("/things/a", "5", Json::object()).status()));
  EXPECT_TRUE(absl::IsAlreadyExists(client_.Create("/things", Json::object()).status()));
  EXPECT_EQ(script_->requests[0].body, R"({"metadata":{"resourceVersion":"5"}})");
}

TEST(EventBudget, AllowsABurstAndThenOneEveryFiveMinutes) {
  EventBudget budget;
  const absl::Time start = absl::UnixEpoch();
  for (int i = 0; i < 25; ++i) EXPECT_TRUE(budget.Take("a", start));

  EXPECT_FALSE(budget.Take("a", start + absl::Minutes(4)));
  EXPECT_TRUE(budget.Take("b", start + absl::Minutes(4)));
  EXPECT_TRUE(budget.Take("a", start + absl::Minutes(5)));
  EXPECT_FALSE(budget.Take("a", start + absl::Minutes(5)));
}

}  // namespace
}  // namespace tidings::kube
