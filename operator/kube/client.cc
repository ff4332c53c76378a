#include "operator/kube/client.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/loop/backoff.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

constexpr int kMaxAttempts = 10;
constexpr int kMaxRetryAfterSeconds = 60;
constexpr int kMaxListRestarts = 3;
constexpr char kPageSize[] = "500";

absl::StatusCode CodeOf(int64_t http_status, const Json& status) {
  // After etcd has been restored, the server is behind the version that we hold.
  if (absl::StrContains(StringAt(status, "message"), "Too large resource version")) {
    return absl::StatusCode::kOutOfRange;
  }
  switch (http_status) {
    case 400:
    case 422:
      return absl::StatusCode::kInvalidArgument;
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 409:
      return StringAt(status, "reason") == "AlreadyExists" ? absl::StatusCode::kAlreadyExists
                                                           : absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    default:
      return http_status == 429 || http_status >= 500 ? absl::StatusCode::kUnavailable
                                                      : absl::StatusCode::kUnknown;
  }
}

// `body` should be a Status object, but a proxy may send anything.
absl::Status ErrorFrom(int64_t http_status, absl::string_view body) {
  const Json status = ParseObject(body);
  std::string message = StringAt(status, "message");
  if (message.empty()) message = absl::StrCat("HTTP ", http_status, " ", Quote(body));
  return {CodeOf(http_status, status), message};
}

std::optional<absl::Duration> RetryAfter(const HttpResponse& response) {
  int seconds = 0;
  if (response.status != 429 && response.status < 500) return std::nullopt;
  if (!absl::SimpleAtoi(response.retry_after, &seconds)) return std::nullopt;
  return absl::Seconds(std::clamp(seconds, 0, kMaxRetryAfterSeconds));
}

absl::Status DispatchEvent(absl::string_view line, const Client::EventHandler& on_event) {
  const Json event = ParseObject(line);
  const std::string type = StringAt(event, "type");
  const Json& object = At(event, "object");
  if (type == "ERROR") return ErrorFrom(IntAt(object, "code"), Serialize(object));
  if (StringAt(object, "metadata.resourceVersion").empty()) {
    return absl::UnknownError(absl::StrCat("not a watch event: ", Quote(line)));
  }
  on_event(type, object);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(const ClusterConfig& config,
                                                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(std::unique_ptr<HttpTransport> transport, NewHttpTransport(config));
  auto client = std::make_unique<Client>(config, std::move(transport), stop);
  RETURN_IF_ERROR(client->credentials_->Get(absl::Now()).status());
  return client;
}

Client::Client(const ClusterConfig& config, std::unique_ptr<HttpTransport> transport,
               const std::stop_token& stop)
    : transport_(std::move(transport)),
      credentials_(std::make_shared<Credentials>(config, stop)),
      stop_(stop) {}

Client Client::WithStop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

absl::StatusOr<Json> Client::Get(const std::string& path, const Query& query) {
  return SendForObject({.path = path, .query = query});
}

absl::StatusOr<Json> Client::Create(const std::string& path, const Json& object) {
  return SendForObject({.method = "POST",
                        .path = path,
                        .content_type = "application/json",
                        .body = Serialize(object)});
}

absl::StatusOr<Json> Client::MergePatch(const std::string& path,
                                        const std::string& resource_version, Json patch) {
  patch["metadata"]["resourceVersion"] = resource_version;
  return SendForObject({.method = "PATCH",
                        .path = path,
                        .content_type = "application/merge-patch+json",
                        .body = Serialize(patch)});
}

absl::StatusOr<Json> Client::List(const std::string& path, Query query) {
  query["limit"] = kPageSize;
  Json items = Json::array();
  for (int restarts = 0;;) {
    absl::StatusOr<Json> page = Get(path, query);
    if (absl::IsOutOfRange(page.status()) && ++restarts <= kMaxListRestarts) {
      query.erase("continue");
      items.clear();
      continue;
    }
    RETURN_IF_ERROR(page.status());
    if (StringAt(*page, "metadata.resourceVersion").empty()) {
      return absl::UnknownError(absl::StrCat("the answer for ", path, " is not a list"));
    }
    for (Json& item : (*page)["items"]) {
      if (At(item, "metadata").is_object()) item["metadata"].erase("managedFields");
      items.push_back(std::move(item));
    }
    query["continue"] = StringAt(*page, "metadata.continue");
    if (query["continue"].empty()) {
      (*page)["items"] = std::move(items);
      return page;
    }
  }
}

absl::Status Client::Watch(const std::string& path, const std::string& resource_version,
                           const EventHandler& on_event) {
  const absl::Duration length = RandomDuration(absl::Minutes(5), absl::Minutes(10));
  absl::Status outcome;
  std::string unfinished_line;
  const auto on_data = [&](absl::string_view data) {
    for (size_t end; outcome.ok() && (end = data.find('\n')) != absl::string_view::npos;) {
      absl::StrAppend(&unfinished_line, data.substr(0, end));
      outcome = DispatchEvent(std::exchange(unfinished_line, {}), on_event);
      data.remove_prefix(end + 1);
    }
    absl::StrAppend(&unfinished_line, data);
    return outcome.ok();
  };
  const Query query = {{"watch", "1"},
                       {"allowWatchBookmarks", "true"},
                       {"resourceVersion", resource_version},
                       {"timeoutSeconds", absl::StrCat(absl::ToInt64Seconds(length))}};
  // A dead connection is silent, so our own deadline follows the server's.
  const absl::Duration timeout = length + absl::Seconds(10);
  outcome.Update(
      Send({.path = path, .query = query, .timeout = timeout, .on_data = on_data}).status());
  return outcome;
}

absl::StatusOr<std::string> Client::Send(const HttpRequest& request) {
  bool refreshed = false;
  for (int attempt = 1; !stop_.stop_requested(); ++attempt) {
    ASSIGN_OR_RETURN(const Identity identity, credentials_->Get(absl::Now()));
    ASSIGN_OR_RETURN(HttpResponse response, transport_->Send(request, identity, stop_));
    if (response.status / 100 == 2) return std::move(response.body);
    if (response.status == 401 && !std::exchange(refreshed, true)) {
      credentials_->Invalidate();
      continue;
    }
    const absl::Status error = ErrorFrom(response.status, response.body);
    const std::optional<absl::Duration> delay = RetryAfter(response);
    if (!delay || !absl::IsUnavailable(error) || attempt >= kMaxAttempts) return error;
    SleepFor(*delay, stop_);
  }
  return absl::CancelledError("stopping");
}

absl::StatusOr<Json> Client::SendForObject(const HttpRequest& request) {
  ASSIGN_OR_RETURN(const std::string body, Send(request));
  Json object = ParseObject(body);
  if (object.is_null()) {
    return absl::UnknownError(
        absl::StrCat("the answer for ", request.path, " is not a JSON object: ", Quote(body)));
  }
  return absl::StatusOr<Json>(absl::in_place, std::move(object));
}

}  // namespace tidings::kube
