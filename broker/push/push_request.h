#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "broker/push/http_client.h"
#include "broker/rules/pubsub.h"

namespace tidings {

struct PushedMessage {
  absl::string_view stored;  // An encoded PubsubMessage, without its id and time.
  uint64_t id = 0;
  absl::Time publish_time;
  uint32_t attempt = 0;  // 0 without a dead-letter policy.
};

// The POST that delivers the message, wrapped or not as the subscription says.
HttpRequest MakePushRequest(const pubsub::Subscription& subscription, const PushedMessage& message);

// What a log may show of an endpoint. A password, a path or a query can be a secret.
std::string OriginOf(absl::string_view url);

}  // namespace tidings
