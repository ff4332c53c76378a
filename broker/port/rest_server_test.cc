#include "broker/port/rest_server.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "absl/strings/match.h"
#include "broker/port/listener.h"
#include "broker/rest/test_support.h"
#include "broker/rules/pubsub.h"
#include "common/check.h"

namespace tidings {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kGet = "GET /v1/projects/p/topics/t HTTP/1.1\r\n\r\n";
const std::string kPull = "POST /v1/projects/p/subscriptions/s:pull HTTP/1.1\r\n\r\n";

std::string PutHead(size_t length, const std::string& more = "") {
  return absl::StrCat("PUT /v1/projects/p/topics/t HTTP/1.1\r\n", more, "Content-Length: ", length,
                      "\r\n\r\n");
}

std::string Put(size_t length) { return PutHead(length) + std::string(length, ' '); }

std::string PullResponse(size_t bytes) {
  pubsub::PullResponse response;
  response.add_received_messages()->mutable_message()->set_data(std::string(bytes, 'x'));
  return response.SerializeAsString();
}

bool Eventually(const std::function<bool()>& condition) {
  for (int i = 0; i < 30'000; ++i) {
    if (condition()) return true;
    absl::SleepFor(absl::Milliseconds(1));
  }
  return false;
}

class Client {
 public:
  Client(uint16_t port, const std::string& first) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval patience{30, 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    CHECK(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    Send(first);
  }
  Client(const Client&) = delete;
  ~Client() { close(socket_); }

  void Send(const std::string& bytes) { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  bool HasAnswer() {
    char byte = 0;
    return recv(socket_, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
  }

  // What comes until it ends with `end`. The end of the connection reads as <closed>.
  std::string Read(absl::string_view end = "}") {
    std::string text;
    while (!absl::EndsWith(text, end)) {
      char bytes[64 << 10];
      const ssize_t count = recv(socket_, bytes, sizeof bytes, 0);
      if (count <= 0) return text + (count < 0 && errno == EAGAIN ? "<timed out>" : "<closed>");
      text.append(bytes, count);
    }
    return text;
  }

  std::string ReadAll() { return Read("<closed>"); }

 private:
  const int socket_;
};

// GetTopic and CreateTopic answer at once. Pull waits for the test.
class RestServerTest : public testing::Test {
 protected:
  void Start(const RestLimits& limits = {}) {
    server_ = RestServer::Start(handlers_, calls_, limits);
    listener_ = *Listener::Start({"127.0.0.1", 0},
                                 {nullptr, std::bind_front(&RestServer::Serve, server_.get())});
  }

  Client Send(const std::string& bytes) { return {listener_->port(), bytes}; }

  Call& TakePull() {
    CHECK(Eventually([this] { return pull_ != nullptr; }));
    return *pull_.exchange(nullptr);
  }

  static absl::Status Answer(absl::string_view, Call& call) {
    call.Finish("");
    return absl::OkStatus();
  }

  std::atomic<Call*> pull_ = nullptr;
  const Handlers handlers_{
      {"google.pubsub.v1.Publisher/GetTopic", Answer},
      {"google.pubsub.v1.Publisher/CreateTopic", Answer},
      {"google.pubsub.v1.Subscriber/Pull", [this](absl::string_view, Call& call) {
         pull_ = &call;
         return absl::OkStatus();
       }}};
  OpenCalls calls_;
  std::unique_ptr<RestServer> server_;
  std::unique_ptr<Listener> listener_;
};

TEST_F(RestServerTest, LongPipelineIsAnsweredInFull) {
  Start();
  constexpr int kCount = 3000;
  std::string requests;
  for (int i = 0; i < kCount; ++i) requests += i % 2 ? kGet : "GET /none HTTP/1.1\r\n\r\n";
  Client client = Send("");
  const auto sent = std::async([&] { client.Send(requests + "HEAD / HTTP/1.0\r\n\r\n"); });

  const std::string text = client.ReadAll();

  std::string expected;
  std::string statuses;
  for (int i = 0; i <= kCount; ++i) expected += i % 2 ? "200" : "404";
  for (size_t at = 0; (at = text.find("HTTP/1.1 ", at)) != text.npos; ++at) {
    statuses += text.substr(at + 9, 3);
  }
  EXPECT_TRUE(statuses == expected);
  EXPECT_THAT(text.substr(text.size() - 100), EndsWith("Connection: close\r\n\r\n<closed>"));
}

TEST_F(RestServerTest, ContinueComesOnlyForABodyThatFits) {
  Start();
  Client client = Send(PutHead(2, "Expect: 100-continue\r\n"));
  EXPECT_EQ(client.Read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.Send("{}");
  EXPECT_THAT(client.Read(), StartsWith("HTTP/1.1 200"));

  client.Send(PutHead(11 << 20, "Expect: 100-continue\r\n"));
  EXPECT_THAT(client.ReadAll(), AllOf(StartsWith("HTTP/1.1 400"), EndsWith("<closed>")));
}

TEST_F(RestServerTest, ClientThatSendsAllOfAnOversizeBodyStillGetsTheError) {
  Start();
  EXPECT_THAT(Send(Put(20 << 20)).Read(), HasSubstr("larger than 10485760 bytes"));
}

TEST_F(RestServerTest, HangingUpCancelsTheCall) {
  Start();
  Call* call = nullptr;
  {
    const Client client = Send(kPull);
    call = &TakePull();
    EXPECT_FALSE(call->IsCancelled());
  }
  EXPECT_TRUE(Eventually([&] { return call->IsCancelled(); }));
  call->Finish(absl::CancelledError());
}

TEST_F(RestServerTest, IdleConnectionIsClosedButAWaitingCallIsNot) {
  Start({.idle = 100ms, .lag = 300ms});
  Client waiting = Send(kPull);
  Call& call = TakePull();

  for (int i = 0; i < 4; ++i) EXPECT_THAT(Send(kGet).ReadAll(), EndsWith("{}<closed>"));

  call.Finish("");
  EXPECT_THAT(waiting.Read(), StartsWith("HTTP/1.1 200"));
}

TEST_F(RestServerTest, TricklingRequestIsRefused) {
  Start({.lag = 200ms});
  Client client = Send(PutHead(1'000'000));

  EXPECT_TRUE(Eventually([&] {
    client.Send(" ");
    return client.HasAnswer();
  }));

  EXPECT_THAT(client.Read(), HasSubstr("too slowly"));
}

TEST_F(RestServerTest, ClientThatDoesNotReadIsDropped) {
  Start({.lag = 200ms});
  Client client = Send(kPull);
  TakePull().Finish(PullResponse(30 << 20));

  calls_.CloseAndWait(absl::Seconds(30));

  EXPECT_LT(client.ReadAll().size(), 30U << 20);
}

TEST_F(RestServerTest, SpentBudgetRefusesOnlyLargeRequestsAndResponses) {
  Start({.buffered_bytes = 1'000'000});
  std::string pull = kPull;
  pull.insert(pull.size() - 2, "Content-Length: 900000\r\n");
  Client holder = Send(pull + std::string(900'000, ' '));
  Call& held = TakePull();

  EXPECT_THAT(Send(Put(500'000)).Read(), StartsWith("HTTP/1.1 503"));
  EXPECT_THAT(Send(Put(20'000)).Read(), StartsWith("HTTP/1.1 200"));
  Client puller = Send(kPull);
  TakePull().Finish(PullResponse(500'000));
  EXPECT_THAT(puller.Read(), StartsWith("HTTP/1.1 503"));

  held.Finish("");
  holder.Read();
  EXPECT_THAT(Send(Put(990'000)).Read(), StartsWith("HTTP/1.1 200"));
}

TEST_F(RestServerTest, CompressedRequestCountsAtItsFullSize) {
  Start({.buffered_bytes = 1'000'000});
  const auto put = [&](size_t bytes) {
    const std::string body = Gzip(R"({"kmsKeyName": ")" + std::string(bytes, 'x') + "\"}");
    return Send(PutHead(body.size(), "Content-Encoding: gzip\r\n") + body).Read();
  };
  EXPECT_THAT(put(900'000), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(put(1'100'000), StartsWith("HTTP/1.1 503"));
}

TEST_F(RestServerTest, ConnectionPastTheLimitIsToldToTryAgain) {
  Start({.connections = 1});
  {
    Client first = Send(kGet);
    EXPECT_THAT(first.Read(), StartsWith("HTTP/1.1 200"));
    EXPECT_THAT(Send(kGet).Read(), HasSubstr("too many REST connections"));
  }
  EXPECT_TRUE(Eventually([&] { return absl::StartsWith(Send(kGet).Read(), "HTTP/1.1 200"); }));
}

TEST_F(RestServerTest, DrainRefusesNewCallsAndWaitsForThoseInHand) {
  Start();
  Client client = Send(kPull);
  Call& call = TakePull();

  const auto drained = std::async([&] { calls_.CloseAndWait(absl::Seconds(60)); });

  EXPECT_TRUE(Eventually([&] { return absl::StrContains(Send(kGet).Read(), "stopping"); }));
  EXPECT_EQ(drained.wait_for(0s), std::future_status::timeout);
  call.Finish("");
  EXPECT_EQ(drained.wait_for(30s), std::future_status::ready);
  EXPECT_TRUE(client.HasAnswer());
}

}  // namespace
}  // namespace tidings
