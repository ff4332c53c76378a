#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "broker/flags.h"
#include "broker/push/http_client.h"
#include "broker/push/push_limits.h"

namespace tidings {

// What a real broker's node needs to push.
struct PushSetup {
  std::unique_ptr<HttpClient> http;
  PushLimits limits;
};

absl::StatusOr<PushSetup> SetUpPush(const Flags& flags);

}  // namespace tidings
