#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "common/check.h"
#include "common/host_port.h"
#include "common/log.h"
#include "common/proto_time.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "common/stop_signal.h"

namespace tidings {
namespace {

TEST(HostPort, ReadsEachSpelling) {
  EXPECT_EQ(HostPort::Parse("127.0.0.1:8085")->ToString(), "127.0.0.1:8085");
  EXPECT_EQ(HostPort::Parse("localhost:0")->ToString(), "127.0.0.1:0");
  EXPECT_EQ(HostPort::Parse(":65535")->ToString(), "0.0.0.0:65535");
  EXPECT_EQ(HostPort::Parse("[::1]:80")->ToString(), "[::1]:80");
}

TEST(HostPort, RefusalShowsTheValue) {
  for (const char* text : {"", "8085", "127.0.0.1", "127.0.0.1:", ":65536", ":-1", ":+1", ": 1",
                           "::1:80", "[]:80", "[::1:80", "[127.0.0.1]:80", "broker:80", "1.2:80"}) {
    EXPECT_TRUE(absl::StartsWith(HostPort::Parse(text).status().message(), Quote(text))) << text;
  }
}

TEST(HostPort, OnlyLoopbackAddressesAreLoopback) {
  for (const char* text : {"127.0.0.1:1", "127.9.9.9:1", "localhost:1", "[::1]:1"}) {
    EXPECT_TRUE(HostPort::Parse(text)->IsLoopback()) << text;
  }
  for (const char* text : {":1", "0.0.0.0:1", "[::]:1", "128.0.0.1:1", "1.0.0.127:1"}) {
    EXPECT_FALSE(HostPort::Parse(text)->IsLoopback()) << text;
  }
}

TEST(Quote, EscapesToPrintableAscii) { EXPECT_EQ(Quote("a\"\n\xff"), R"("a\"\n\xff")"); }

TEST(Quote, CutsALongValueAndGivesItsSize) {
  const std::string quoted = Quote(std::string(1'000'000, '\xff'));

  EXPECT_LT(quoted.size(), 2000);
  EXPECT_TRUE(absl::EndsWith(quoted, "\"... (1000000 bytes)"));
}

TEST(ProtoTime, TimeBefore1970HasPositiveNanos) {
  const absl::Time time = absl::FromUnixMillis(-1250);

  EXPECT_EQ(ToProto(time).seconds(), -2);
  EXPECT_EQ(ToProto(time).nanos(), 750'000'000);
  EXPECT_EQ(FromProto(ToProto(time)), time);
}

TEST(ProtoTime, PartsOfADurationShareItsSign) {
  const absl::Duration duration = absl::Milliseconds(-1250);

  EXPECT_EQ(ToProto(duration).seconds(), -1);
  EXPECT_EQ(ToProto(duration).nanos(), -250'000'000);
  EXPECT_EQ(FromProto(ToProto(duration)), duration);
}

std::string Logged(void (*log)()) {
  testing::internal::CaptureStderr();
  log();
  return testing::internal::GetCapturedStderr();
}

TEST(Log, UsersTextStaysInsideItsField) {
  const std::string line = Logged([] { LogInfo("hello", {{"name", "{}\"\n\xff"}, {"port", 80}}); });

  EXPECT_TRUE(absl::StartsWith(line, R"({"time":"2)")) << line;
  EXPECT_TRUE(absl::EndsWith(line,
                             R"(Z","level":"info","message":"hello","name":"{}\"\n�","port":"80"})"
                             "\n"))
      << line;
}

TEST(Log, LevelHidesWhatIsBelowIt) {
  ASSERT_TRUE(SetLogLevel("warning").ok());
  EXPECT_EQ(Logged([] { LogInfo("hidden"); }), "");
  EXPECT_NE(Logged([] { LogWarning("shown"); }), "");

  ASSERT_TRUE(SetLogLevel("info").ok());
  EXPECT_TRUE(absl::IsInvalidArgument(SetLogLevel("loud")));
}

absl::StatusOr<int> Unwrap(const absl::Status& first, absl::StatusOr<std::unique_ptr<int>> second) {
  RETURN_IF_ERROR(first);
  ASSIGN_OR_RETURN(const std::unique_ptr<int> value, std::move(second));
  return *value;
}

TEST(StatusMacros, ReturnTheFirstError) {
  EXPECT_EQ(*Unwrap(absl::OkStatus(), std::make_unique<int>(7)), 7);
  EXPECT_TRUE(absl::IsAborted(Unwrap(absl::AbortedError(""), absl::NotFoundError("")).status()));
  EXPECT_TRUE(absl::IsNotFound(Unwrap(absl::OkStatus(), absl::NotFoundError("")).status()));
}

TEST(CheckDeathTest, LogsTheBrokenInvariant) {
  EXPECT_DEATH(CHECK(getpid() == 0), R"("broken invariant","condition":"getpid.. == 0")");
}

TEST(StopSignalDeathTest, SignalSentBeforeTheWaitIsKept) {
  const auto run = [] {
    BlockStopSignals();
    kill(getpid(), SIGPIPE);
    kill(getpid(), SIGTERM);
    WaitForStopSignal();
    std::_Exit(7);
  };

  EXPECT_EXIT(run(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace tidings
