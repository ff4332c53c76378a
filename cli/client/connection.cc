#include "cli/client/connection.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/terminal/console.h"
#include "common/status_macros.h"
#include "operator/loop/backoff.h"
#include "operator/loop/clock.h"

namespace tidings::cli {
namespace {

constexpr absl::Duration kLongestConnect = absl::Seconds(3);
constexpr absl::Duration kUnremarkableOutage = absl::Seconds(2);

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const Target& target,
                                                             const std::stop_token& stop) {
  auto connection = std::make_unique<Connection>(target, stop);
  const absl::Status connected =
      connection->client_.Connect(std::min(target.timeout, kLongestConnect));
  if (connected.ok()) return connection;
  return absl::UnavailableError(
      absl::StrCat("no broker answers at ", target.endpoint, " (", connected.message(),
                   "); start one with `./dev run`, or set --endpoint or PUBSUB_EMULATOR_HOST"));
}

// The scheme keeps a host called unix from being taken for one.
Connection::Connection(Target target, std::stop_token stop)
    : target_(std::move(target)),
      stop_(std::move(stop)),
      client_("dns:///" + target_.endpoint, {}, target_.timeout) {}

absl::Status Connection::Retry(const std::function<absl::Status()>& attempt) {
  const absl::Time start = MonotonicNow();
  Backoff backoff(absl::Milliseconds(20), absl::Milliseconds(500));
  for (;;) {
    absl::Status status = attempt();
    if (absl::IsDeadlineExceeded(status)) {
      return absl::DeadlineExceededError(
          absl::StrCat("the broker at ", target_.endpoint, " did not answer in time"));
    }
    if (!absl::IsUnavailable(status) && !absl::IsAborted(status)) {
      outage_noted_ = false;
      return status;
    }
    const std::string outage =
        absl::StrCat("the broker at ", target_.endpoint, " is unavailable: ", status.message());
    const absl::Duration spent = MonotonicNow() - start;
    if (spent >= target_.timeout) return absl::UnavailableError(outage);
    if (spent >= kUnremarkableOutage && !outage_noted_.exchange(true)) {
      Note(absl::StrCat(outage, "; trying for up to ", absl::FormatDuration(target_.timeout)));
    }
    if (!SleepFor(backoff.Next(), stop_)) return absl::CancelledError();
    MendConnection();
  }
}

// Left to itself, gRPC takes ten seconds to find a broker that is back. A sound connection stays,
// since other calls may be under way on it.
void Connection::MendConnection() {
  const std::lock_guard lock(mend_mutex_);
  if (!client_.Connect(std::min(target_.timeout, kLongestConnect)).ok()) client_.Reconnect();
}

absl::StatusOr<std::optional<Resource>> Connection::Find(Kind kind, const std::string& name) {
  absl::StatusOr<Resource> resource = Call(&BrokerClient::Get, kind, name);
  if (absl::IsNotFound(resource.status())) return std::nullopt;
  RETURN_IF_ERROR(resource.status());
  return std::optional(*std::move(resource));
}

absl::StatusOr<std::vector<Resource>> Connection::List(Kind kind, const std::string& project) {
  std::vector<Resource> resources;
  std::string token;
  do {
    ASSIGN_OR_RETURN(token,
                     Call(&BrokerClient::List, kind, "projects/" + project, token, resources));
  } while (!token.empty());
  return resources;
}

absl::StatusOr<v1::BacklogUpdate> Connection::ReadBacklogs() { return Call(&ReadBacklogsOnce); }

absl::StatusOr<v1::BacklogUpdate> ReadBacklogsOnce(BrokerClient& client) {
  std::optional<v1::BacklogUpdate> first;
  std::stop_source enough;
  const absl::Status end = client.WatchBacklog(
      [&](const v1::BacklogUpdate& update) {
        if (!first) first = update;
        enough.request_stop();
      },
      enough.get_token());
  if (first) return *std::move(first);
  return end.ok() ? absl::UnavailableError("it sent no backlog") : end;
}

}  // namespace tidings::cli
