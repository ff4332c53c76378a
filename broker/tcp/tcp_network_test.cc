#include "broker/tcp/tcp_network.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>

#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr auto kPatience = 10s;

Payload Bytes(size_t count, char byte = 'x') {
  return std::make_shared<const std::string>(count, byte);
}

class Peer final : public NetworkListener {
 public:
  explicit Peer(TcpOptions options = {}, uint16_t port = 0, std::string ip = "127.0.0.1")
      : network_(TcpNetwork::Listen({std::move(ip), port}, std::move(options)).value()) {}

  void Start() { network_->Start(*this); }
  void Send(const std::string& to, Packet packet) { network_->Send(to, std::move(packet)); }
  uint16_t port() const { return network_->port(); }
  std::string address(absl::string_view host = "127.0.0.1") const {
    return absl::StrCat(host, ":", port());
  }

  std::vector<Packet> AwaitPackets(size_t count, std::chrono::milliseconds limit = kPatience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [&] { return packets_.size() >= count; });
    return packets_;
  }

  std::vector<std::string> AwaitHeaders(size_t count) {
    std::vector<std::string> headers;
    for (const Packet& packet : AwaitPackets(count)) headers.push_back(packet.header);
    return headers;
  }

  std::vector<std::string> AwaitDisconnection(std::chrono::milliseconds limit = kPatience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [&] { return !disconnected_.empty(); });
    return disconnected_;
  }

  // Sends as a broker does, again and again.
  bool Reaches(Peer& other, const std::string& address) {
    for (auto waited = 0ms; waited < kPatience; waited += 10ms) {
      Send(address, {"heartbeat"});
      if (!other.AwaitPackets(1, 10ms).empty()) return true;
    }
    return false;
  }

 private:
  void OnPacket(Packet packet) override {
    std::lock_guard lock(mutex_);
    packets_.push_back(std::move(packet));
    changed_.notify_all();
  }

  void OnDisconnected(const std::string& address) override {
    std::lock_guard lock(mutex_);
    disconnected_.push_back(address);
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Packet> packets_;
  std::vector<std::string> disconnected_;
  const std::unique_ptr<TcpNetwork> network_;
};

TEST(TcpNetwork, CarriesPacketsOfAllSizesInOrder) {
  Peer sender;
  Peer receiver;
  receiver.Start();
  std::vector<Packet> sent;
  for (size_t i = 0; i < 2000; ++i) {
    if (i == 1000) sender.Start();
    const size_t size = i % 500 == 1 ? 8 << 20 : i * i % 20'000;
    sent.push_back({absl::StrCat(i), {Bytes(size, static_cast<char>(i)), Bytes(i % 3)}});
    sender.Send(receiver.address("localhost"), sent.back());
  }
  const std::vector<Packet> received = receiver.AwaitPackets(sent.size());
  ASSERT_EQ(received.size(), sent.size());
  for (size_t i = 0; i < sent.size(); ++i) {
    ASSERT_EQ(received[i].header, sent[i].header);
    ASSERT_TRUE(std::ranges::equal(received[i].payloads, sent[i].payloads,
                                   [](const Payload& a, const Payload& b) { return *a == *b; }));
  }
}

TEST(TcpNetwork, ReportsAPeerThatGoesAndReachesItsSuccessor) {
  Peer sender;
  sender.Start();
  std::optional<Peer> receiver(std::in_place);
  const uint16_t port = receiver->port();
  const std::string address = receiver->address();
  receiver->Start();
  ASSERT_TRUE(sender.Reaches(*receiver, address));

  receiver.reset();
  EXPECT_THAT(sender.AwaitDisconnection(), ElementsAre(address));
  receiver.emplace(TcpOptions(), port).Start();
  EXPECT_TRUE(sender.Reaches(*receiver, address));
}

TEST(TcpNetwork, LeavesAPeerThatTakesNothingAndDoesNotCallThatClosed) {
  std::promise<void> second_attempt;
  std::atomic<int> attempts = 0;
  Peer sender({.resolver = [&](const std::string&) {
    if (++attempts == 2) second_attempt.set_value();
    return std::vector<std::string>{"127.0.0.1"};
  }});
  Peer stopped;
  sender.Start();
  sender.Send(stopped.address("stopped"), {"", {Bytes(64 << 20)}});
  const std::future<void> again = second_attempt.get_future();
  for (auto waited = 0ms; again.wait_for(100ms) != std::future_status::ready; waited += 100ms) {
    ASSERT_LT(waited, kPatience);
    sender.Send(stopped.address("stopped"), {"heartbeat"});
  }
  EXPECT_THAT(sender.AwaitDisconnection(0ms), testing::IsEmpty());
}

TEST(TcpNetwork, DropsThePacketsOfAFailedAttemptAndResolvesAgain) {
  Peer sender({.resolver = [attempts = std::make_shared<int>()](const std::string&) -> IpAddresses {
    if (++*attempts == 1) return absl::UnavailableError("no such name");
    return std::vector<std::string>{"127.0.0.1"};
  }});
  Peer receiver;
  sender.Send(receiver.address("new-pod"), {"dropped"});
  sender.Start();
  receiver.Start();
  ASSERT_TRUE(sender.Reaches(receiver, receiver.address("new-pod")));
  EXPECT_THAT(receiver.AwaitHeaders(1), testing::Each("heartbeat"));
}

TEST(TcpNetwork, FollowsANameThatMovesWhileItsOldIpStillAnswers) {
  const auto moved = std::make_shared<std::atomic<bool>>(false);
  Peer sender(
      {.name_recheck_interval = absl::Milliseconds(20), .resolver = [moved](const std::string&) {
         return std::vector<std::string>{*moved ? "127.0.0.2" : "127.0.0.1"};
       }});
  Peer old_pod;
  Peer new_pod({}, old_pod.port(), "127.0.0.2");
  for (Peer* peer : {&sender, &old_pod, &new_pod}) peer->Start();
  ASSERT_TRUE(sender.Reaches(old_pod, old_pod.address("pod")));
  *moved = true;
  EXPECT_TRUE(sender.Reaches(new_pod, old_pod.address("pod")));
}

TEST(TcpNetwork, ASlowNameHoldsUpNeitherOtherPeersNorTheEnd) {
  std::promise<void> test_over;
  Peer sender({.resolver = [over = test_over.get_future().share()](const std::string& host) {
    if (host == "slow") over.wait();
    return std::vector<std::string>{"127.0.0.1"};
  }});
  Peer receiver;
  sender.Send(receiver.address("slow"), {"slow"});
  sender.Send("no port", {"nowhere"});
  sender.Send(receiver.address("fast"), {"fast"});
  sender.Start();
  receiver.Start();
  EXPECT_THAT(receiver.AwaitHeaders(1), ElementsAre("fast"));
}

TEST(TcpNetwork, AFullQueueDropsNewPacketsButAnEmptyOneTakesAny) {
  Peer sender({.queue_bytes = 10'000});
  Peer first;
  Peer second;
  sender.Send(first.address(), {"fits", {Bytes(6000)}});
  sender.Send(first.address(), {"dropped", {Bytes(6000)}});
  sender.Send(first.address(), {"small"});
  sender.Send(second.address(), {"large", {Bytes(20'000)}});
  for (Peer* peer : {&sender, &first, &second}) peer->Start();
  EXPECT_THAT(first.AwaitHeaders(2), ElementsAre("fits", "small"));
  EXPECT_THAT(second.AwaitHeaders(1), ElementsAre("large"));
}

TEST(TcpNetwork, ClosesAConnectionOnlyOnceItIsSilent) {
  Peer sender;
  Peer receiver({.silence_limit = absl::Milliseconds(500)});
  sender.Start();
  receiver.Start();
  for (int i = 0; i < 50; ++i) {
    sender.Send(receiver.address(), {"heartbeat"});
    ASSERT_THAT(sender.AwaitDisconnection(20ms), testing::IsEmpty());
  }
  EXPECT_THAT(sender.AwaitDisconnection(), ElementsAre(receiver.address()));
}

TEST(TcpNetwork, ClosesAConnectionThatIsNotABrokers) {
  Peer receiver({.silence_limit = absl::Hours(1)});
  receiver.Start();
  const sockaddr_in address{AF_INET, htons(receiver.port()), {htonl(INADDR_LOOPBACK)}, {}};
  pollfd client{socket(AF_INET, SOCK_STREAM, 0), POLLRDHUP, 0};
  ASSERT_EQ(connect(client.fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  const std::string request = "GET /metrics HTTP/1.1\r\n\r\n";
  ASSERT_EQ(write(client.fd, request.data(), request.size()), request.size());
  EXPECT_EQ(poll(&client, 1, std::chrono::milliseconds(kPatience).count()), 1);
  close(client.fd);
}

TEST(TcpNetwork, APortInUseNamesTheFlag) {
  const Peer first;
  EXPECT_THAT(TcpNetwork::Listen({"127.0.0.1", first.port()}).status().ToString(),
              testing::HasSubstr("--peer-listen"));
}

}  // namespace
}  // namespace tidings
