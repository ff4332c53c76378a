#pragma once

#include <functional>
#include <string>

#include "broker/simulation/client.h"
#include "common/check.h"

namespace tidings {

// A broker that takes the requests of one method for something else.
template <typename Request>
RequestTap Misreading(const std::string& method, std::function<void(Request&)> change) {
  return [=](const std::string& called, std::string& wire) {
    if (!called.ends_with("/" + method)) return;
    Request request;
    CHECK(request.ParseFromString(wire));
    change(request);
    wire = request.SerializeAsString();
  };
}

inline RequestTap MisreadingSettings(std::function<void(pubsub::Subscription&)> change) {
  return Misreading("CreateSubscription", std::move(change));
}

}  // namespace tidings
