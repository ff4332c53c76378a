#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <prometheus/text_serializer.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/backlog_gauges.h"
#include "common/monitoring_server.h"
#include "google/protobuf/text_format.h"

namespace tidings {
namespace {

// The gauges at second 100, in Prometheus's text format.
std::string Gauges(const std::string& backlog_text) {
  v1::SubscriptionBacklog backlog;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(backlog_text, &backlog));
  return prometheus::TextSerializer().Serialize(
      BacklogGauges({backlog}, absl::FromUnixSeconds(100)));
}

TEST(BacklogGauges, EachRegionHasItsOwnSeries) {
  const std::string text = Gauges(R"(
      subscription: "projects/shop/subscriptions/billing" topic: "projects/other/topics/orders"
      regions {region: "eu" messages: 12345678 bytes: 90 oldest_publish_time {seconds: 70}}
      regions {region: "us"})");
  const auto has = [&](const char* name, const char* region, const char* value) {
    return absl::StrContains(
        text, absl::StrCat("\npubsub_subscription_", name, R"(_by_region{project_id="shop",)",
                           R"(topic_id="orders",subscription_id="billing",region=")", region,
                           "\"} ", value, "\n"));
  };

  EXPECT_TRUE(has("num_unacked_messages", "eu", "12345678")) << text;
  EXPECT_TRUE(has("unacked_bytes", "eu", "90")) << text;
  EXPECT_TRUE(has("oldest_unacked_message_age", "eu", "30")) << text;
  EXPECT_TRUE(has("oldest_unacked_message_age", "us", "0")) << text;
}

TEST(BacklogGauges, EachFigureHasItsName) {
  const std::string text = Gauges(R"(
      subscription: "projects/p/subscriptions/s" topic: "projects/p/topics/t"
      missing_dead_letter_topic: "projects/p/topics/dead"
      regions {region: "eu" leased_messages: 2 delayed_messages: 3 retained_acked_messages: 4
               totals {received: 5 filtered: 6 acked: 7 expired: 8 dead_lettered: 9}})");
  const auto has = [&](const char* name, const char* type, const char* end) {
    return absl::StrContains(text, absl::StrCat("# TYPE ", name, " ", type, "\n")) &&
           absl::StrContains(text, absl::StrCat("\n", name, R"({project_id="p",topic_id="t",)",
                                                R"(subscription_id="s",region="eu")", end, "\n"));
  };
  SCOPED_TRACE(text);

  EXPECT_TRUE(has("tidings_subscription_dead_letter_topic_missing", "gauge", "} 1"));
  EXPECT_TRUE(has("tidings_subscription_leased_messages", "gauge", "} 2"));
  EXPECT_TRUE(has("tidings_subscription_delayed_messages", "gauge", "} 3"));
  EXPECT_TRUE(has("pubsub_subscription_num_retained_acked_messages_by_region", "gauge", "} 4"));
  EXPECT_TRUE(has("tidings_subscription_received_messages_total", "counter", "} 5"));
  EXPECT_TRUE(
      has("pubsub_subscription_ack_message_count", "counter", R"(,delivery_type="filter"} 6)"));
  EXPECT_TRUE(
      has("pubsub_subscription_ack_message_count", "counter", R"(,delivery_type="subscriber"} 7)"));
  EXPECT_TRUE(has("tidings_subscription_expired_messages_total", "counter", "} 8"));
  EXPECT_TRUE(has("pubsub_subscription_dead_letter_message_count", "counter",
                  R"(,response_code="success"} 9)"));
}

TEST(BacklogGauges, UnknownBacklogIsAbsent) {
  EXPECT_FALSE(absl::StrContains(Gauges("subscription: 'projects/p/subscriptions/s'"), "{"));
}

TEST(BacklogGauges, AgeIsNeverNegative) {
  EXPECT_FALSE(absl::StrContains(Gauges("regions {oldest_publish_time {seconds: 101}}"), "} -"));
}

TEST(BacklogGauges, ProjectIdStaysInsideItsLabel) {
  const std::string text = Gauges(
      R"(subscription: "projects/a\"\\\nb/subscriptions/s" topic: "_deleted-topic_" regions {})");

  EXPECT_TRUE(absl::StrContains(text, R"({project_id="a\"\\\nb",topic_id="_deleted-topic_",)"))
      << text;
}

class Connection {
 public:
  explicit Connection(uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  }
  Connection(const Connection&) = delete;
  ~Connection() { close(socket_); }

  std::string Ask(const std::string& request) const {
    send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
    std::string response;
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = read(socket_, buffer.data(), buffer.size())) > 0;) {
      response.append(buffer.data(), size);
    }
    return response;
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

class MonitoringServerTest : public testing::Test {
 protected:
  std::string Ask(const std::string& request_line) {
    return Connection(server_->port()).Ask(request_line + " HTTP/1.1\r\n\r\n");
  }

  std::string StatusOf(const std::string& request_line) { return Ask(request_line).substr(9, 3); }

  std::atomic<bool> ready_ = false;
  const std::unique_ptr<MonitoringServer> server_ =
      MonitoringServer::Start({"127.0.0.1", 0},
                              {.collect = [] { return BacklogGauges({}, absl::UnixEpoch()); },
                               .ready = [this] { return ready_.load(); }})
          .value();
};

TEST_F(MonitoringServerTest, ServesMetrics) {
  EXPECT_TRUE(absl::StrContains(Ask("GET /metrics?any=query"),
                                "# TYPE pubsub_subscription_unacked_bytes_by_region gauge"));
}

TEST_F(MonitoringServerTest, IsHealthyBeforeItIsReady) {
  EXPECT_EQ(StatusOf("GET /healthz"), "200");
  EXPECT_EQ(StatusOf("GET /readyz"), "503");

  ready_ = true;
  EXPECT_EQ(StatusOf("GET /readyz"), "200");
}

TEST_F(MonitoringServerTest, RefusesOtherRequests) {
  EXPECT_EQ(StatusOf("GET /"), "404");
  EXPECT_EQ(StatusOf("POST /metrics"), "405");
  EXPECT_EQ(StatusOf("this is not"), "400");
}

TEST_F(MonitoringServerTest, SilentClientsDoNotShutOutAProbe) {
  std::list<Connection> silent;
  for (int i = 0; i < 100; ++i) silent.emplace_back(server_->port());

  EXPECT_EQ(StatusOf("GET /healthz"), "200");
  EXPECT_EQ(silent.front().Ask("GET /healthz HTTP/1.1\r\n\r\n"), "");
}

TEST_F(MonitoringServerTest, TakenPortIsAnErrorThatNamesIt) {
  const HostPort taken{"127.0.0.1", server_->port()};

  EXPECT_TRUE(
      absl::StrContains(MonitoringServer::Start(taken, {}).status().message(), taken.ToString()));
}

}  // namespace
}  // namespace tidings
