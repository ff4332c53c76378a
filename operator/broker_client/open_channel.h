#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace grpc {
class Channel;
}

namespace tidings {

// A channel that shares its connection with no other. It connects when first used.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address);

// UNAVAILABLE as soon as the attempt fails, or DEADLINE_EXCEEDED.
absl::Status AwaitConnection(grpc::Channel& channel, absl::Duration timeout);

// A Service goes on sending connections to a dead node for up to a minute. So this opens another
// channel every 150 ms, and returns the first that connects. If one is refused, or none connects in
// two seconds, it returns one that is not connected.
std::shared_ptr<grpc::Channel> OpenAnsweringChannel(const std::string& address,
                                                    const std::stop_token& stop);

}  // namespace tidings
