#include "operator/broker_client/open_channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <vector>

namespace tidings {
namespace {

constexpr std::chrono::milliseconds kHeadStart{150};
constexpr size_t kMaxChannels = 13;

// Waits for the attempt's outcome, and gives the state that it is in at the deadline if it has
// none.
grpc_connectivity_state Connect(grpc::Channel& channel,
                                std::chrono::system_clock::time_point deadline) {
  for (;;) {
    const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY || state == GRPC_CHANNEL_TRANSIENT_FAILURE ||
        !channel.WaitForStateChange(state, deadline)) {
      return state;
    }
  }
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);  // The first backlog update has every subscription.
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

absl::Status AwaitConnection(grpc::Channel& channel, absl::Duration timeout) {
  const grpc_connectivity_state state =
      Connect(channel, std::chrono::system_clock::now() + absl::ToChronoMilliseconds(timeout));
  if (state == GRPC_CHANNEL_READY) return absl::OkStatus();
  return state == GRPC_CHANNEL_TRANSIENT_FAILURE
             ? absl::UnavailableError("the connection failed")
             : absl::DeadlineExceededError("the connection timed out");
}

std::shared_ptr<grpc::Channel> OpenAnsweringChannel(const std::string& address,
                                                    const std::stop_token& stop) {
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  grpc_connectivity_state newest;
  do {
    channels.push_back(OpenChannel(address));
    newest = Connect(*channels.back(), std::chrono::system_clock::now() + kHeadStart);
    for (const auto& channel : channels) {
      // A connection advances only while some thread waits on it.
      const auto moment = std::chrono::system_clock::now() + std::chrono::milliseconds(1);
      if (Connect(*channel, moment) == GRPC_CHANNEL_READY) return channel;
    }
  } while (newest != GRPC_CHANNEL_TRANSIENT_FAILURE && channels.size() < kMaxChannels &&
           !stop.stop_requested());
  return channels.back();
}

}  // namespace tidings
