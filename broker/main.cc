#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "broker/api/handlers.h"
#include "broker/flags.h"
#include "broker/grpc/grpc_server.h"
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

// Calls in hand take milliseconds. This is for a client that has stopped reading.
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

void ExitOnDiskFailure(const absl::Status& status) {
  LogError("stopping, because the disk failed", {{"error", status.message()}});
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

void Checkpoint(Node& node) {
  std::promise<void> promise;
  const std::future<void> done = promise.get_future();
  node.Checkpoint([promise = std::move(promise)]() mutable { promise.set_value(); });
  done.wait();
}

// Serves until a signal comes, lets the calls in hand finish, and exits. Returns only an error.
absl::Status Serve(const Flags& flags, Node& node) {
  std::atomic<bool> ready = false;
  const auto collect = [&] {
    return flags.backlog_metrics ? CollectBacklogs(node) : std::vector<prometheus::MetricFamily>();
  };
  ASSIGN_OR_RETURN(
      const auto monitoring,
      MonitoringServer::Start(flags.metrics_listen, {collect, [&] { return ready.load(); }}));
  ASSIGN_OR_RETURN(const auto server, GrpcServer::Start(flags.listen, ApiOf(node)));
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
  node.Drain();
  server->Drain(kStopGrace);
  Checkpoint(node);  // Meanwhile the last answers go out.
  LogInfo("stopped");
  // Clients see a connection that the kernel closes as UNAVAILABLE, and retry. gRPC's own shutdown
  // gives the calls that cross it CANCELLED or INTERNAL, which not all of their methods retry.
  std::_Exit(EXIT_SUCCESS);
}

absl::Status Run(const Flags& flags) {
  RETURN_IF_ERROR(MakeDataFolder(flags.volume.path));
  ASSIGN_OR_RETURN(const auto volume, Volume::Open(RealDisk(), flags.volume));
  Threads threads(volume->identity().shards());
  Node node(*volume, threads.executors(),
            {.region = flags.region,
             .resource_limit = flags.resource_limit,
             .on_disk_failure = ExitOnDiskFailure});
  RETURN_IF_ERROR(node.Recover());
  threads.Start();
  const absl::Cleanup stop_threads = [&] { threads.Stop(); };

  return Serve(flags, node);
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
