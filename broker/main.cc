#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "broker/api/handlers.h"
#include "broker/flags.h"
#include "broker/metrics/cluster_metrics.h"
#include "broker/port/client_port.h"
#include "broker/push_setup.h"
#include "broker/storage/patient_disk.h"
#include "broker/tcp/tcp_network.h"
#include "broker/threads.h"
#include "common/backlog_gauges.h"
#include "common/log.h"
#include "common/monitoring_server.h"
#include "common/proto_time.h"
#include "common/status_macros.h"
#include "common/stop_signal.h"
#include "common/version.h"

namespace tidings {
namespace {

// Calls in hand take milliseconds. This is for a client that has stopped reading, and for a
// push endpoint that is slow.
constexpr absl::Duration kStopGrace = absl::Seconds(5);

absl::Status MakeDataFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::absolute(path, error);
  std::vector<std::filesystem::path> gaining_names;
  while (!error && !std::filesystem::exists(folder, error)) {
    gaining_names.push_back(folder = folder.parent_path());
  }
  if (!error) std::filesystem::create_directories(path, error);
  if (error) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot make the folder \"", path, "\" for --data-dir: ", error.message()));
  }
  for (const auto& parent : gaining_names) RETURN_IF_ERROR(SyncFolder(RealDisk(), parent));
  return absl::OkStatus();
}

bool HasPeers(const Flags& flags) {
  return flags.peers.size() > 1 || flags.volume.node != NodeId{0};
}

void ExitOnDiskFailure(const Flags& flags, Volume& volume, const absl::Status& status) {
  LogError("stopping, because the disk failed", {{"error", status.message()}});
  // The next start may not come upon the damage, and has to set the data aside all the same.
  if (absl::IsDataLoss(status) && HasPeers(flags)) volume.MarkDamaged().IgnoreError();
  std::_Exit(EXIT_FAILURE);
}

std::vector<prometheus::MetricFamily> CollectBacklogs(Node& node) {
  std::promise<v1::BacklogUpdate> promise;
  std::future<v1::BacklogUpdate> read = promise.get_future();
  node.backlogs().Read([promise = std::move(promise)](v1::BacklogUpdate update) mutable {
    promise.set_value(std::move(update));
  });
  const v1::BacklogUpdate all = read.get();
  return BacklogGauges({all.changed().begin(), all.changed().end()}, FromProto(all.time()));
}

std::vector<prometheus::MetricFamily> CollectPushes(Node& node) {
  std::promise<std::vector<PushStats>> promise;
  std::future<std::vector<PushStats>> read = promise.get_future();
  node.pushers().ReadStats([promise = std::move(promise)](std::vector<PushStats> all) mutable {
    promise.set_value(std::move(all));
  });
  return PushMetrics(read.get());
}

std::vector<prometheus::MetricFamily> CollectMetrics(const Flags& flags, Node& node) {
  std::vector<prometheus::MetricFamily> metrics = ClusterMetrics(node.Describe(), node.repairs());
  std::ranges::move(CollectPushes(node), std::back_inserter(metrics));
  if (flags.backlog_metrics) std::ranges::move(CollectBacklogs(node), std::back_inserter(metrics));
  return metrics;
}

// Calls start(done), and waits for that.
template <typename Start>
void Await(Start start) {
  std::promise<void> promise;
  const std::future<void> done = promise.get_future();
  start([promise = std::move(promise)]() mutable { promise.set_value(); });
  done.wait();
}

// Serves until a signal comes, lets the calls in hand finish, and exits. Returns only an error.
absl::Status Serve(const Flags& flags, Node& node, const Api& api) {
  std::atomic<bool> ready = false;
  ASSIGN_OR_RETURN(
      const auto monitoring,
      MonitoringServer::Start(flags.metrics_listen, {[&] { return CollectMetrics(flags, node); },
                                                     [&] { return ready && node.is_ready(); }}));
  ASSIGN_OR_RETURN(const auto server, ClientPort::Start(flags.listen, api));
  ready = true;
  LogInfo("serving",
          {{"listen", HostPort{flags.listen.host, server->port()}.ToString()},
           {"metrics_listen", HostPort{flags.metrics_listen.host, monitoring->port()}.ToString()},
           {"data_dir", flags.volume.path},
           {"region", flags.region},
           {"version", Version()}});

  WaitForStopSignal();
  LogInfo("stopping");
  ready = false;
  server->ReportUnhealthy();
  absl::SleepFor(flags.stop_delay);
  Await([&](Task done) { node.Depart(flags.quorum_wait, std::move(done)); });
  Await([&](Task done) { node.pushers().Finish(kStopGrace, std::move(done)); });
  // Calls are refused from the drain to the exit, so the second checkpoint should be a small one.
  Await([&](Task done) { node.Checkpoint(std::move(done)); });
  node.Drain();
  server->Drain(kStopGrace);
  // Meanwhile the last answers go out.
  Await([&](Task done) { node.Checkpoint(std::move(done)); });
  LogInfo("stopped");
  // Clients see a connection that the kernel closes as UNAVAILABLE, and retry. gRPC's own shutdown
  // gives the calls that cross it CANCELLED or INTERNAL, which not all of their methods retry.
  std::_Exit(EXIT_SUCCESS);
}

absl::Status RunOn(Disk& disk, const Flags& flags) {
  ASSIGN_OR_RETURN(const auto volume, Volume::Open(disk, SizedForDisk(flags.volume)));
  std::unique_ptr<TcpNetwork> network;
  if (flags.peer_listen) {
    ASSIGN_OR_RETURN(network, TcpNetwork::Listen(*flags.peer_listen));
  }
  Threads threads(volume->identity().shards());
  // After the threads, since its own posts to them until it is destroyed.
  ASSIGN_OR_RETURN(const PushSetup push, SetUpPush(flags));
  Node node(*volume, threads.executors(),
            {.region = flags.region,
             .zone = flags.zone,
             .network = network.get(),
             .address = flags.peer_address,
             .peers = flags.peers,
             .survivor_of = flags.survivor_of,
             .resource_limit = flags.resource_limit,
             .seed = absl::Uniform<uint64_t>(absl::BitGen()),
             .on_disk_failure = std::bind_front(ExitOnDiskFailure, flags, std::ref(*volume)),
             .http = push.http.get(),
             .push_limits = push.limits});
  const Api api = ApiOf(node);
  RETURN_IF_ERROR(node.Recover());
  threads.Start();
  if (network) network->Start(node.network_listener());
  const absl::Cleanup stop_threads = [&] {
    threads.Stop();
    network.reset();
  };
  return Serve(flags, node, api);
}

absl::Status Run(const Flags& flags) {
  RETURN_IF_ERROR(MakeDataFolder(flags.volume.path));
  ASSIGN_OR_RETURN(const auto disk, OpenPatientDisk(flags.volume.path));
  const absl::Status status = RunOn(*disk, flags);
  if (!absl::IsDataLoss(status)) return status;
  if (!HasPeers(flags) || flags.survivor_of) {
    return absl::DataLossError(
        absl::StrCat(status.message(), "; restore the data folder from a copy"));
  }
  // Raft needs a member never to forget, so this broker has to become another.
  LogError("setting the damaged data aside, to be refilled from the other brokers",
           {{"error", status.message()}});
  RETURN_IF_ERROR(Volume::SetAside(*disk, flags.volume.path));
  return RunOn(*disk, flags);
}

}  // namespace
}  // namespace tidings

int main(int argc, char** argv) {
  const std::variant<tidings::Flags, int> parsed = tidings::ParseFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;

  tidings::BlockStopSignals();
  umask(S_IRWXO);                            // Messages are not for the machine's other users.
  google::protobuf::SetLogHandler(nullptr);  // A bad request is reported to its sender.
  // Debian's Abseil has this debugging aid on, and gRPC pays for it at each lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const absl::Status status = tidings::Run(std::get<tidings::Flags>(parsed));
  tidings::LogError("cannot start", {{"error", status.message()}});
  return EXIT_FAILURE;
}
