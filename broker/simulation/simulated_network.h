#pragma once

#include <functional>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "broker/peers/network.h"
#include "broker/simulation/scheduler.h"

namespace tidings {

// The network between simulated brokers, whose addresses are their node ids. Not thread-safe.
class SimulatedNetwork {
 public:
  // Hands a packet, or with none word of a closed connection, from one node to another.
  using Deliver = std::function<void(int from, int to, std::optional<Packet>)>;
  // Of each thousand packets.
  struct Weather {
    int lost = 0;
    int late = 0;
    int repeated = 0;
  };

  SimulatedNetwork(Scheduler& scheduler, uint64_t seed, Deliver deliver)
      : executor_(scheduler.AddExecutor()), random_(seed), deliver_(std::move(deliver)) {}

  // Lives as long as this.
  Network& PortOf(int node) { return ports_.try_emplace(node, *this, node).first->second; }

  void Cut(int from, int to) { cuts_.insert({from, to}); }
  void SetWeather(Weather weather) { weather_ = weather; }
  void Heal();
  // As the kernel does for a process that is killed.
  void Close(int from, int to) { Carry(from, to, std::nullopt); }

  // Nothing leaves a node while this says so.
  std::function<bool(int node)> is_dead;
  // Sees each packet that is sent, and may change it.
  std::function<void(int from, int to, Packet&)> tap;

 private:
  struct Port final : Network {
    Port(SimulatedNetwork& network, int node) : network(network), node(node) {}
    void Send(const std::string& address, Packet packet) override;
    SimulatedNetwork& network;
    const int node;
  };

  void Carry(int from, int to, std::optional<Packet> packet);
  bool Happens(int per_thousand) { return static_cast<int>(random_() % 1000) < per_thousand; }

  Executor& executor_;
  std::mt19937_64 random_;
  const Deliver deliver_;
  std::map<int, Port> ports_;
  std::set<std::pair<int, int>> cuts_;
  std::map<std::pair<int, int>, absl::Duration> last_arrivals_;
  Weather weather_;
};

}  // namespace tidings
