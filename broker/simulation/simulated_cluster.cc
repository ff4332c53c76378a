#include "broker/simulation/simulated_cluster.h"

#include "absl/strings/str_cat.h"
#include "broker/metrics/cluster_report.h"
#include "common/status_macros.h"

namespace tidings {

using Outcome = SimulatedDisk::Outcome;

SimulatedCluster::SimulatedCluster(const Options& options)
    : options_(options),
      random_(options.seed),
      scheduler_(random_(), SimulatedBroker::Options().now),
      network_(scheduler_, random_(), std::bind_front(&SimulatedCluster::Deliver, this)) {
  network_.is_dead = [this](int node) { return broker(node) == nullptr; };
}

absl::Status SimulatedCluster::Start(int node, std::optional<uint64_t> survivor_of) {
  Bury();
  Machine& machine = machines_.at(node);
  CHECK(!machine.broker);
  const absl::Status status = StartOnce(node, survivor_of);
  if (!absl::IsDataLoss(status)) return status;

  SimulatedDisk disk(machine.broker->disk().image().AfterKill(),
                     [](auto, const auto&) { return Outcome::kDone; });
  machine.broker.reset();
  RETURN_IF_ERROR(Volume::SetAside(disk.disk(), SimulatedBroker::kFolder));
  machine.image = disk.image().AfterKill();
  ++set_asides_;
  return StartOnce(node, survivor_of);
}

absl::Status SimulatedCluster::StartOnce(int node, std::optional<uint64_t> survivor_of) {
  Machine& machine = machines_.at(node);
  Node::Options options{.zone = std::string(1, static_cast<char>('a' + node % 3)),
                        .network = &network_.PortOf(node),
                        .address = absl::StrCat(node),
                        .survivor_of = survivor_of,
                        .tail_bytes = options_.tail_bytes,
                        .feed_limits = options_.feed_limits};
  for (int peer = 0; peer < options_.listed_peers; ++peer)
    options.peers.push_back(absl::StrCat(peer));
  machine.doom.reset();
  machine.broker = std::make_unique<SimulatedBroker>(SimulatedBroker::Options{
      .seed = random_(),
      .image = std::move(machine.image),
      .observer = std::bind_front(&SimulatedCluster::BeforeDiskChange, this, node),
      .scheduler = &scheduler_,
      .new_member_id = (random_() | kMaxNodes) / kMaxNodes * kMaxNodes + node,
      .shards = options_.shards,
      .node = options});
  machine.broker->process().clock_error = machine.clock_error;
  machine.broker->request_tap = request_tap;
  machine.broker->push_endpoint = [this](const auto& request, const auto& answer) {
    push_endpoint(request, answer);
  };
  return machine.broker->Start();
}

void SimulatedCluster::Stop(int node, Death death) {
  Kill(node, death);
  Bury();
}

void SimulatedCluster::DoomAtDisk(int node, Death death, bool fails) {
  machines_.at(node).doom = Doom{static_cast<int>(random_() % 12), death, fails};
}

bool SimulatedCluster::CancelDooms() {
  Bury();
  bool cancelled = false;
  for (Machine& machine : machines_) {
    if (!machine.doom || machine.doom->changes_left < 0) continue;
    machine.doom.reset();
    cancelled = true;
  }
  return cancelled;
}

void SimulatedCluster::Depart(int node, absl::Duration quorum_wait) {
  broker(node)->node().Depart(quorum_wait, [this, node] { Kill(node, Death::kKill); });
}

Outcome SimulatedCluster::BeforeDiskChange(int node, SimulatedDisk::Operation operation,
                                           const std::string& path) {
  std::optional<Doom>& doom = machines_[node].doom;
  if (doom && doom->changes_left-- == 0) {
    if (doom->fails) return Outcome::kFailed;
    Kill(node, doom->death);
  }
  return disk_observer ? disk_observer(node, operation, path) : Outcome::kDone;
}

void SimulatedCluster::Kill(int node, Death death) {
  SimulatedBroker* victim = broker(node);
  if (victim == nullptr) return;
  victim->Die();
  const DiskImage& image = victim->disk().image();
  machines_[node].image = death == Death::kKill ? image.AfterKill() : image.AfterPowerLoss(random_);
  if (death != Death::kKill) return;
  for (const int other : RunningNodes()) network_.Close(node, other);
}

void SimulatedCluster::Bury() {
  for (int node = 0; node < kMostNodes; ++node) {
    Machine& machine = machines_[node];
    if (!machine.broker) continue;
    if (const absl::Status& failure = machine.broker->disk_failure();
        !failure.ok() && !machine.broker->is_dead()) {
      CHECK(absl::IsDataLoss(failure) || (machine.doom && machine.doom->fails));
      if (absl::IsDataLoss(failure)) machine.broker->volume().MarkDamaged().IgnoreError();
      Kill(node, machine.doom ? machine.doom->death : Death::kKill);
    }
    if (machine.broker->is_dead()) {
      machine.broker.reset();
    } else {
      machine.broker->disk().RunBackgroundWork();
    }
  }
}

void SimulatedCluster::Deliver(int from, int to, std::optional<Packet> packet) {
  SimulatedBroker* receiver = broker(to);
  if (receiver == nullptr) return;
  receiver->inbox().Post([from, receiver, packet = std::move(packet)]() mutable {
    NetworkListener& listener = receiver->node().network_listener();
    packet ? listener.OnPacket(*std::move(packet)) : listener.OnDisconnected(absl::StrCat(from));
  });
}

void SimulatedCluster::RunFor(absl::Duration duration) {
  RunUntil(duration, [] { return false; });
}

bool SimulatedCluster::RunUntil(absl::Duration limit, const std::function<bool()>& condition) {
  const absl::Duration end = scheduler_.uptime() + limit;
  for (; !condition(); Bury()) {
    if (scheduler_.uptime() >= end) return false;
    const absl::Duration pause = std::min(end, scheduler_.uptime() + absl::Milliseconds(20));
    while (scheduler_.Step(pause)) {
    }
  }
  return true;
}

bool SimulatedCluster::IsSettled() {
  const std::vector<int> running = RunningNodes();
  return !running.empty() && std::ranges::all_of(running, [&](int node) {
    const v1::Cluster cluster = broker(node)->node().Describe();
    const auto is_as_listed = [&](int other, const v1::Cluster::Broker& listed) {
      return listed.member_id() == IdText(broker(other)->volume().identity().member_id());
    };
    return cluster.settled() && std::ranges::equal(running, cluster.brokers(), is_as_listed);
  });
}

SimulatedBroker* SimulatedCluster::broker(int node) {
  SimulatedBroker* found = machines_.at(node).broker.get();
  return found != nullptr && !found->is_dead() ? found : nullptr;
}

std::vector<int> SimulatedCluster::RunningNodes() {
  std::vector<int> nodes;
  for (int node = 0; node < kMostNodes; ++node) {
    if (broker(node) != nullptr) nodes.push_back(node);
  }
  return nodes;
}

SimulatedBroker* SimulatedCluster::AnyBroker(std::mt19937_64& random) {
  const std::vector<int> nodes = RunningNodes();
  return nodes.empty() ? nullptr : broker(nodes[random() % nodes.size()]);
}

std::optional<int> SimulatedCluster::LeaderOf(GroupId group) {
  for (const int node : RunningNodes()) {
    if (broker(node)->node().groups().at(Raw(group))->IsCurrent()) return node;
  }
  return std::nullopt;
}

void SimulatedCluster::SetClockError(int node, absl::Duration error) {
  machines_.at(node).clock_error = error;
  if (broker(node) != nullptr) broker(node)->process().clock_error = error;
}

}  // namespace tidings
