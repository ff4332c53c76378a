#include "broker/push/push_request.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/check.h"

namespace tidings {
namespace {

// Some receivers tell pushes from other requests by it.
constexpr char kUserAgent[] = "CloudPubSub-Google";

// Under CGI, "Proxy" would become the endpoint's HTTP_PROXY.
constexpr absl::string_view kReservedHeaders[] = {
    "authorization",     "connection", "content-length", "expect", "host",
    "http2-settings",    "keep-alive", "proxy",          "te",     "trailer",
    "transfer-encoding", "upgrade"};

using Attributes = std::map<absl::string_view, absl::string_view>;

Attributes SortedAttributes(const pubsub::PubsubMessage& message) {
  Attributes attributes;
  for (const auto& entry : message.attributes()) attributes.emplace(entry.first, entry.second);
  return attributes;
}

std::string PublishTime(const PushedMessage& pushed) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", pushed.publish_time, absl::UTCTimeZone());
}

std::string JsonString(absl::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Put together by hand, so that megabytes of base64 are not searched for what to escape.
std::string Envelope(const std::string& subscription, const PushedMessage& pushed,
                     const pubsub::PubsubMessage& message) {
  std::string head = "{";
  if (pushed.attempt > 0) absl::StrAppend(&head, R"("deliveryAttempt":)", pushed.attempt, ",");
  head += R"("message":{)";
  if (!message.attributes().empty()) {
    head += R"("attributes":{)";
    for (const auto& [key, value] : SortedAttributes(message)) {
      absl::StrAppend(&head, JsonString(key), ":", JsonString(value), ",");
    }
    head.back() = '}';
    head += ',';
  }

  std::string tail =
      absl::StrCat(R"("messageId":")", pushed.id, R"(","message_id":")", pushed.id, R"(",)");
  if (!message.ordering_key().empty()) {
    absl::StrAppend(&tail, R"("orderingKey":)", JsonString(message.ordering_key()), ",");
  }
  const std::string time = PublishTime(pushed);
  absl::StrAppend(&tail, R"("publishTime":")", time, R"(","publish_time":")", time,
                  R"("},"subscription":)", JsonString(subscription), "}");
  return absl::StrCat(head, R"("data":")", absl::Base64Escape(message.data()), R"(",)", tail);
}

bool IsHeaderName(absl::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("!#$%&'*+-.^_`|~", c);
  });
}

bool IsHeaderValue(absl::string_view value) {
  return std::ranges::none_of(value, [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; });
}

// Servers that follow CGI take '_' for '-', and some any other sign too.
std::string Folded(absl::string_view name) {
  std::string folded = absl::AsciiStrToLower(name);
  std::ranges::replace_if(folded, std::not_fn(absl::ascii_isalnum), '-');
  return folded;
}

bool IsReserved(absl::string_view name) {
  const std::string folded = Folded(name);
  return std::ranges::count(kReservedHeaders, folded) > 0 || absl::StartsWith(folded, "proxy-") ||
         absl::StartsWith(folded, "x-goog-pubsub-");
}

void AddMetadata(const std::string& subscription, const PushedMessage& pushed,
                 const pubsub::PubsubMessage& message, HttpRequest& request) {
  std::set<std::string> added;
  const auto add = [&](absl::string_view name, absl::string_view value) {
    if (!IsHeaderValue(value) || !added.insert(absl::AsciiStrToLower(name)).second) return;
    request.headers.emplace_back(name, absl::StripAsciiWhitespace(value));
  };
  add("x-goog-pubsub-subscription-name", subscription);
  add("x-goog-pubsub-message-id", absl::StrCat(pushed.id));
  add("x-goog-pubsub-publish-time", PublishTime(pushed));
  if (!message.ordering_key().empty()) add("x-goog-pubsub-ordering-key", message.ordering_key());
  for (const auto& [key, value] : SortedAttributes(message)) {
    if (IsHeaderName(key) && !IsReserved(key)) add(key, value);
  }
}

}  // namespace

HttpRequest MakePushRequest(const pubsub::Subscription& subscription,
                            const PushedMessage& message) {
  pubsub::PubsubMessage parsed;
  CHECK(parsed.ParseFromArray(message.stored.data(), static_cast<int>(message.stored.size())));
  const pubsub::PushConfig& config = subscription.push_config();
  HttpRequest request;
  request.url = config.push_endpoint();
  request.timeout = absl::Seconds(subscription.ack_deadline_seconds());
  if (config.has_no_wrapper()) {
    if (config.no_wrapper().write_metadata()) {
      AddMetadata(subscription.name(), message, parsed, request);
    }
    request.body = std::move(*parsed.mutable_data());
  } else {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = Envelope(subscription.name(), message, parsed);
  }
  if (std::ranges::none_of(request.headers, [](const auto& header) {
        return absl::EqualsIgnoreCase(header.first, "User-Agent");
      })) {
    request.headers.emplace_back("User-Agent", kUserAgent);
  }
  return request;
}

std::string OriginOf(absl::string_view url) {
  const size_t scheme_end = url.find("://");
  if (scheme_end == url.npos) return "";
  absl::string_view authority = url.substr(scheme_end + 3);
  authority = authority.substr(0, authority.find_first_of("/?#"));
  return absl::StrCat(url.substr(0, scheme_end + 3), authority.substr(authority.rfind('@') + 1));
}

}  // namespace tidings
