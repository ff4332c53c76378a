#include "broker/tcp/tcp_network.h"

#include <pthread.h>

#include <mutex>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "broker/tcp/acceptor.h"
#include "broker/tcp/outgoing_connection.h"
#include "common/status_macros.h"

namespace tidings {

struct TcpNetwork::State {
  explicit State(TcpOptions given) : options(std::move(given)) {}

  OutgoingConnection& ConnectionTo(const std::string& address) {
    std::lock_guard lock(mutex);
    std::unique_ptr<OutgoingConnection>& connection = outgoing[address];
    if (!connection) {
      connection = std::make_unique<OutgoingConnection>(
          context, address, options, [this, address] { listener->OnDisconnected(address); });
    }
    return *connection;
  }

  const TcpOptions options;
  boost::asio::io_context context{/*concurrency_hint=*/1};
  Acceptor acceptor{context, options.silence_limit};
  NetworkListener* listener = nullptr;
  std::thread thread;

  std::mutex mutex;  // Guards all below.
  absl::flat_hash_map<std::string, std::unique_ptr<OutgoingConnection>> outgoing;
};

absl::StatusOr<std::unique_ptr<TcpNetwork>> TcpNetwork::Listen(const HostPort& address) {
  return Listen(address, {});
}

absl::StatusOr<std::unique_ptr<TcpNetwork>> TcpNetwork::Listen(const HostPort& address,
                                                               TcpOptions options) {
  std::unique_ptr<TcpNetwork> network(new TcpNetwork(std::move(options)));
  RETURN_IF_ERROR(network->state_->acceptor.Bind(address));
  return network;
}

TcpNetwork::TcpNetwork(TcpOptions options) : state_(std::make_unique<State>(std::move(options))) {}

TcpNetwork::~TcpNetwork() {
  state_->context.stop();
  if (state_->thread.joinable()) state_->thread.join();
}

void TcpNetwork::Start(NetworkListener& listener) {
  state_->listener = &listener;
  state_->acceptor.Start(listener);
  state_->thread = std::thread([this] {
    pthread_setname_np(pthread_self(), "peers");
    state_->context.run();
  });
}

void TcpNetwork::Send(const std::string& address, Packet packet) {
  state_->ConnectionTo(address).Send(std::move(packet));
}

uint16_t TcpNetwork::port() const { return state_->acceptor.port(); }

}  // namespace tidings
