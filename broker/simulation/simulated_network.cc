#include "broker/simulation/simulated_network.h"

#include <algorithm>

namespace tidings {

void SimulatedNetwork::Port::Send(const std::string& address, Packet packet) {
  if (network.is_dead(node)) return;
  const int to = std::stoi(address);
  if (network.tap) network.tap(node, to, packet);
  if (network.Happens(network.weather_.lost)) return;
  if (network.Happens(network.weather_.repeated)) network.Carry(node, to, packet);
  // As when an address has passed to another broker.
  if (network.Happens(network.weather_.repeated)) network.Carry(node, (to + 1) % 3, packet);
  network.Carry(node, to, std::move(packet));
}

void SimulatedNetwork::Heal() {
  cuts_.clear();
  weather_ = {};
}

void SimulatedNetwork::Carry(int from, int to, std::optional<Packet> packet) {
  if (cuts_.contains({from, to})) return;
  const absl::Duration now = executor_.Uptime();
  absl::Duration& last = last_arrivals_[{from, to}];
  absl::Duration arrival = last = std::max(last, now + absl::Microseconds(100 + random_() % 900));
  // Mostly by a little, but some outlive an election.
  if (Happens(weather_.late)) arrival += absl::Milliseconds(random_() % (Happens(100) ? 3000 : 30));
  executor_.PostAfter(arrival - now, [=, this, packet = std::move(packet)]() mutable {
    deliver_(from, to, std::move(packet));
  });
}

}  // namespace tidings
