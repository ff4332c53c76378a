#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "common/log.h"
#include "common/monitoring_server.h"
#include "common/status_macros.h"
#include "common/stop_signal.h"
#include "common/version.h"
#include "operator/autoscale/autoscaler.h"
#include "operator/backlog/backlog_feed.h"
#include "operator/broker_set/broker_scaler.h"
#include "operator/broker_set/dead_pods.h"
#include "operator/broker_set/node_zone.h"
#include "operator/keda/scaler_server.h"
#include "operator/kube/kubeconfig.h"
#include "operator/kube/leader_election.h"
#include "operator/kube/leader_label.h"
#include "operator/loop/clock.h"
#include "operator/options.h"
#include "operator/reconcile/controller.h"
#include "operator/reconcile/uninstall.h"

namespace tidings {
namespace {

// The parts, and how they wake each other.
struct Operator {
  Operator(kube::Client& client, const OperatorOptions& options)
      : client(client),
        options(options),
        broker(options.broker, client.stop()),
        events(client, "pubsub.tidings.dev/operator"),
        autoscaler(client, events, backlogs,
                   [this](const std::string& subscription) { controller.Wake(subscription); }),
        controller(client, broker, events, autoscaler) {
    if (options.lease) election.emplace(client, options.lease->name_space, options.lease->name);
  }

  void Act(const std::stop_token& stop) {
    if (!election) return Lead(stop);
    election->Run([this](const std::stop_token& term) { Lead(term); });
  }

  void Lead(const std::stop_token& term) {
    std::vector<std::jthread> duties;
    if (options.lease && !options.pod.empty()) {
      duties.emplace_back([&, lease = *options.lease] {
        kube::KeepLeaderLabel(client.WithStop(term), lease.name_space, lease.name, options.pod);
      });
    }
    if (options.stateful_set) {
      duties.emplace_back([&, set = *options.stateful_set] {
        BrokerScaler(client.WithStop(term), broker, events, set.name_space, set.name).Run();
      });
      duties.emplace_back([&, set = *options.stateful_set] {
        MarkDeadPods(client.WithStop(term), broker, events, set.name_space, set.name);
      });
    }
    controller.Act(term);
  }

  // One replica exports them, so that a sum over a scrape is right.
  std::vector<prometheus::MetricFamily> Gauges() const {
    if (election && election->standing_by()) return {};
    return backlogs.Gauges(MonotonicNow());
  }

  void FollowBacklog(ScalerServer& scaler) {
    FeedBacklog(broker, backlogs, [&](const BacklogChanges& changes) {
      for (const std::string& name : changes.changed) autoscaler.OnBacklogChanged(name);
      scaler.OnBacklogUpdate(changes);
      for (const std::string& name : changes.disturbed) controller.Wake(name);
      if (changes.first) controller.WakeAll();  // The broker is back, perhaps changed.
    });
  }

  kube::Client& client;
  const OperatorOptions& options;
  BrokerClient broker;
  BacklogTable backlogs;
  kube::EventRecorder events;
  Autoscaler autoscaler;
  Controller controller;
  std::optional<kube::LeaderElection> election;
};

absl::Status Serve(const OperatorOptions& options, kube::Client& client, std::stop_source& stop) {
  Operator parts(client, options);
  ASSIGN_OR_RETURN(const auto scaler, ScalerServer::Start(options.scaler_listen, parts.backlogs));
  ASSIGN_OR_RETURN(const auto monitoring,
                   MonitoringServer::Start(options.metrics_listen,
                                           {.collect = [&] { return parts.Gauges(); },
                                            .ready = [&] { return parts.controller.synced(); }}));
  LogInfo("serving",
          {{"version", Version()},
           {"broker", options.broker},
           {"metrics_listen", HostPort{options.metrics_listen.host, monitoring->port()}.ToString()},
           {"scaler_listen", HostPort{options.scaler_listen.host, scaler->port()}.ToString()}});

  const std::jthread threads[] = {std::jthread([&] { parts.FollowBacklog(*scaler); }),
                                  std::jthread([&] { parts.controller.Watch(); }),
                                  std::jthread([&] { parts.Act(stop.get_token()); })};
  WaitForStopSignal();
  LogInfo("stopping");
  stop.request_stop();
  return absl::OkStatus();
}

absl::Status Run(const OperatorOptions& options) {
  // The commands are safe to interrupt, so there a signal simply ends the process.
  if (!options.uninstall && !options.write_zone) BlockStopSignals();
  static std::stop_source stop;  // g++ 12 wrongly warns that a local one is uninitialized.
  ASSIGN_OR_RETURN(const kube::ClusterConfig config, kube::FindClusterConfig(options.kubeconfig));
  ASSIGN_OR_RETURN(const auto client, kube::Client::Connect(config, stop.get_token()));
  LogInfo("using Kubernetes", {{"server", config.server}});
  if (options.uninstall) {
    return Uninstall(*client, options.uninstall->name_space, options.uninstall->name);
  }
  if (options.write_zone) {
    return WriteNodeZone(*client, options.write_zone->node, options.write_zone->file);
  }
  return Serve(options, *client, stop);
}

}  // namespace
}  // namespace tidings

int main(int argc, char** argv) {
  const auto parsed = tidings::ParseCommandLine(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  const absl::Status status = tidings::Run(std::get<tidings::OperatorOptions>(parsed));
  if (!status.ok()) tidings::LogError(status.message());
  return status.ok() ? 0 : 1;
}
