#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/curl/address_guard.h"
#include "broker/curl/curl_client.h"
#include "broker/curl/host_names.h"

namespace tidings {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum HttpOutcome::Kind;

IpAddress Address(const char* text) { return IpAddress::Parse(text).value(); }

AddressGuard Guard(const std::vector<const char*>& allowed,
                   const std::vector<const char*>& denied) {
  const auto parse = [](const std::vector<const char*>& texts) {
    std::vector<IpRange> ranges;
    ranges.reserve(texts.size());
    for (const char* text : texts) ranges.push_back(IpRange::Parse(text).value());
    return ranges;
  };
  return {parse(allowed), parse(denied)};
}

bool Allows(const AddressGuard& guard, const char* address, uint16_t port = 80) {
  return guard.Check(Address(address), port).ok();
}

TEST(IpRange, RefusesWhatIsNotARange) {
  for (const char* text : {"", "/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/+8",
                           "10.0.0/8", "::/129", "host/8", "10.0.0.0/8/8"}) {
    EXPECT_FALSE(IpRange::Parse(text).ok()) << text;
  }
  EXPECT_THAT(std::string(IpRange::Parse("10.1.2.3/12").status().message()),
              HasSubstr("starts at 10.0.0.0"));
}

TEST(IpRange, HoldsItsOwnFamilyUpToItsLastAddress) {
  const IpRange range = IpRange::Parse("172.16.0.0/12").value();
  EXPECT_TRUE(range.Holds(Address("172.31.255.255")));
  EXPECT_TRUE(range.Holds(Address("::ffff:172.16.0.0")));
  EXPECT_FALSE(range.Holds(Address("172.32.0.0")));
  EXPECT_FALSE(IpRange::Parse("::/0")->Holds(Address("10.0.0.1")));
  EXPECT_FALSE(IpRange::Parse("0.0.0.0/0")->Holds(Address("::1")));
}

TEST(AddressGuard, RefusesLinkLocalAndMetadataInEverySpelling) {
  const AddressGuard guard = Guard({}, {});
  for (const char* address :
       {"169.254.169.254", "169.254.0.1", "::ffff:169.254.169.254", "::ffff:a9fe:1", "::a9fe:a9fe",
        "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::1", "fe80::1", "febf::1", "fd00:ec2::254",
        "fd20:ce::254", "100.100.100.200", "168.63.129.16"}) {
    EXPECT_FALSE(Allows(guard, address)) << address;
  }
  for (const char* address :
       {"127.0.0.1", "::1", "10.0.0.1", "192.168.1.1", "100.64.0.1", "fd00::1", "169.253.255.255",
        "192.0.2.1", "2001:db8::1", "64:ff9b::c000:201"}) {
    EXPECT_TRUE(Allows(guard, address)) << address;
  }
}

TEST(AddressGuard, NarrowestRangeDecides) {
  const AddressGuard guard = Guard({"10.0.0.0/8", "169.254.0.0/16", "192.168.0.0/16"},
                                   {"0.0.0.0/0", "10.9.0.0/16", "192.168.0.0/16"});
  EXPECT_TRUE(Allows(guard, "10.1.0.1"));
  EXPECT_TRUE(Allows(guard, "169.254.0.1"));
  for (const char* address : {"10.9.0.1", "192.0.2.1", "192.168.0.1", "169.254.169.254"}) {
    EXPECT_FALSE(Allows(guard, address)) << address;
  }
  EXPECT_FALSE(Allows(Guard({"0.0.0.0/0"}, {}), "169.254.0.1"));
  EXPECT_TRUE(Allows(Guard({"169.254.169.254"}, {}), "169.254.169.254"));
}

TEST(AddressGuard, UnspecifiedAddressIsLoopback) {
  const AddressGuard guard = Guard({}, {"127.0.0.0/8", "::1"});
  for (const char* address : {"0.0.0.0", "::", "::ffff:0.0.0.0"}) {
    EXPECT_FALSE(Allows(guard, address)) << address;
  }
}

TEST(AddressGuard, PeerPortIsClosedOnEachAddressThatItListensOn) {
  AddressGuard guard = Guard({"10.0.0.5", "127.0.0.1"}, {});
  guard.ClosePeerPort(Address("0.0.0.0"), 8086, {Address("10.0.0.5")});
  guard.ClosePeerPort(Address("10.0.0.7"), 9000, {Address("10.0.0.5")});
  for (const char* own :
       {"10.0.0.5", "::ffff:10.0.0.5", "127.0.0.1", "127.9.9.9", "0.0.0.0", "::"}) {
    EXPECT_FALSE(Allows(guard, own, 8086)) << own;
    EXPECT_TRUE(Allows(guard, own, 9000)) << own;
  }
  EXPECT_TRUE(Allows(guard, "10.0.0.6", 8086));
  EXPECT_FALSE(Allows(guard, "10.0.0.7", 9000));
}

const IpAddresses kLoopback = std::vector<std::string>{"127.0.0.1"};

TEST(HostNames, OldAnswerServesForAWhileAndFailureBriefly) {
  HostNames names([](const std::string&) { return kLoopback; }, [](const auto&, const auto&) {});
  const HostNames::Clock::time_point start;
  EXPECT_EQ(names.Find("a", start), nullptr);
  names.Learn("a", kLoopback, start);
  names.Learn("a", absl::UnavailableError("lost"), start + 10s);
  EXPECT_THAT(names.Find("a", start + 29s)->value(), ElementsAre("127.0.0.1"));
  EXPECT_EQ(names.Find("a", start + 30s), nullptr);

  names.Learn("a", absl::UnavailableError("no such name"), start + 31s);
  EXPECT_FALSE(names.Find("a", start + 31s)->ok());
  EXPECT_EQ(names.Find("a", start + 32s), nullptr);
}

// A port of the test's own, which takes connections and says only what it is told to.
class SilentServer {
 public:
  SilentServer() {
    const timeval patience{.tv_sec = 5, .tv_usec = 0};  // Its connections inherit it.
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(bind(socket_, any, size), 0);
    EXPECT_EQ(listen(socket_, 16), 0);
    getsockname(socket_, any, &size);
    port_ = ntohs(address.sin_port);
  }
  ~SilentServer() {
    close(connection_);
    close(socket_);
  }

  std::string Url(const char* host) const { return absl::StrCat("http://", host, ":", port_); }

  // Goes over to the next connection.
  void Accept() { close(std::exchange(connection_, accept(socket_, nullptr, nullptr))); }

  // Reads up to the end of a request. False if the connection ends first.
  bool Hear() {
    std::string heard;
    for (char byte = 0; !heard.ends_with("\r\n\r\nbody"); heard += byte) {
      if (recv(connection_, &byte, 1, 0) != 1) return false;
    }
    return true;
  }

  void Say(const std::string& text) { send(connection_, text.data(), text.size(), MSG_NOSIGNAL); }

  bool SeesTheConnectionEnd() {
    char byte = 0;
    return recv(connection_, &byte, 1, 0) == 0;
  }

 private:
  int connection_ = -1;
  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  uint16_t port_ = 0;
};

std::future<HttpOutcome> Post(HttpClient& client, std::string url,
                              absl::Duration timeout = absl::Milliseconds(500)) {
  std::promise<HttpOutcome> promise;
  std::future<HttpOutcome> outcome = promise.get_future();
  client.Post({std::move(url), {}, "body", timeout},
              {[] {}, [promise = std::move(promise)](
                          HttpOutcome result) mutable { promise.set_value(std::move(result)); }});
  return outcome;
}

TEST(CurlClient, LookupThatHangsHoldsUpNobodyAndIsMadeOnce) {
  const SilentServer server;
  std::promise<void> release;
  const auto lookups = std::make_shared<std::atomic<int>>();
  const auto resolver = [lookups,
                         released = release.get_future().share()](const std::string& host) {
    if (host == "slow.test") {
      ++*lookups;
      released.wait();
    }
    return kLoopback;
  };
  const auto client = StartCurlClient({Guard({}, {}), "", 8, resolver}).value();
  auto first = Post(*client, server.Url("slow.test"));
  auto second = Post(*client, server.Url("slow.test"));

  // Only a request that has connected can time out.
  EXPECT_EQ(Post(*client, server.Url("Quick.test")).get().kind, kTimedOut);
  EXPECT_EQ(first.get().kind, kUnreachable);
  EXPECT_THAT(second.get().error, HasSubstr("lookup of slow.test timed out"));
  EXPECT_EQ(*lookups, 1);
  release.set_value();
}

TEST(CurlClient, GuardSeesTheAddressBehindANameOrASpelling) {
  const SilentServer server;
  const auto resolver = [](const std::string&) { return kLoopback; };
  const auto client = StartCurlClient({Guard({}, {"127.0.0.0/8"}), "", 8, resolver}).value();
  for (const char* host : {"innocent.test", "0x7f.1", "2130706433", "[::ffff:7f00:1]"}) {
    const HttpOutcome outcome = Post(*client, server.Url(host)).get();
    EXPECT_EQ(outcome.kind, kForbidden) << host;
    EXPECT_THAT(outcome.error, HasSubstr("127.0.0.1 is in a range of --push-deny"));
  }
}

class Exchange : public ::testing::Test {
 protected:
  enum class On { kNewConnection, kSameConnection };

  static std::string Response(const std::string& status_line) {
    return status_line + "\r\nContent-Length: 0\r\n\r\n";
  }

  HttpOutcome Answer(On on, const std::string& status_line) {
    auto outcome = Post(*client_, server_.Url("127.0.0.1"), absl::Seconds(10));
    if (on == On::kNewConnection) server_.Accept();
    EXPECT_TRUE(server_.Hear());
    server_.Say(Response(status_line));
    return outcome.get();
  }

  SilentServer server_;
  const std::unique_ptr<HttpClient> client_ = StartCurlClient({Guard({}, {}), "", 8}).value();
};

TEST_F(Exchange, OnlyAStatusLineGivesAStatus) {
  for (const char* line : {"http/1.1 500 Oops", "HTTP/garbage", "HTTP/1.1 abc",
                           "HTTP/1.1 100 Continue\r\n\r\nHttp/1.1 503 Busy"}) {
    EXPECT_EQ(Answer(On::kNewConnection, line).kind, kBroken) << line;
  }
  EXPECT_EQ(Answer(On::kNewConnection, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201").status, 201);
}

TEST_F(Exchange, WhatComesOnAnIdleConnectionIsNotTheNextAnswer) {
  EXPECT_EQ(Answer(On::kNewConnection, "HTTP/1.1 200 OK").status, 200);
  EXPECT_EQ(Answer(On::kSameConnection, "HTTP/1.1 201 Created").status, 201);
  server_.Say(Response("HTTP/1.1 200 OK"));
  EXPECT_TRUE(server_.SeesTheConnectionEnd());
  EXPECT_EQ(Answer(On::kNewConnection, "HTTP/1.1 500 Oops").status, 500);
}

TEST(CurlClient, OtherSchemesAreForbidden) {
  const SilentServer server;
  const auto client = StartCurlClient({Guard({}, {}), "", 8}).value();
  for (const char* scheme : {"ftp", "gopher", "nonsense"}) {
    EXPECT_EQ(Post(*client, scheme + server.Url("127.0.0.1").substr(4)).get().kind, kForbidden);
  }
}

}  // namespace
}  // namespace tidings
