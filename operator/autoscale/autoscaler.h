#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "operator/autoscale/replica_planner.h"
#include "operator/backlog/backlog_table.h"
#include "operator/kube/event_recorder.h"
#include "operator/kube/scale_client.h"
#include "operator/loop/work_queue.h"
#include "operator/manifest/autoscale.h"

namespace tidings {

// Whether a subscription's autoscaling works, and if not, why.
struct AutoscaleReport {
  bool active = false;
  std::string reason;
  std::string message;

  bool operator==(const AutoscaleReport&) const = default;
};

// Scales workloads on their subscriptions' backlog. A workload that several subscriptions share
// gets the most that any of them wants. Subscriptions go by their full names. Thread-safe.
class Autoscaler {
 public:
  using ReportListener = std::function<void(const std::string& subscription)>;

  // `on_report` is called from Run's threads when a subscription's report changes.
  Autoscaler(kube::Client& client, kube::EventRecorder& events, const BacklogTable& backlogs,
             ReportListener on_report);

  // Blocks until the stop. Then it forgets every subscription, since what it knew goes stale.
  void Run(const std::stop_token& stop);

  // Starts or goes on scaling. Returns the latest report, if there is one yet.
  std::optional<AutoscaleReport> Track(const std::string& subscription,
                                       const kube::ObjectReference& manifest,
                                       const Autoscale& spec);

  // Stops scaling, and leaves the replicas as they are.
  void Forget(const std::string& subscription);

  void OnBacklogChanged(const std::string& subscription);

 private:
  // A subscription that drives a workload.
  struct Source {
    kube::ObjectReference manifest;
    Autoscale spec;
    ReplicaPlanner planner;
    absl::Time last_known;
    absl::Status backlog_status = absl::UnknownError("the backlog has not been read");
    std::optional<AutoscaleReport> report;
  };

  // What the last turn learnt of a workload.
  struct Reading {
    absl::StatusOr<kube::Scale> scale;
    absl::Time good_until = absl::InfinitePast();
  };

  struct Workload {
    kube::ObjectReference reference;
    Reading reading;
    std::map<std::string, Source> sources;
  };

  struct Decision {
    int32_t replicas = 0;
    kube::Event event;
  };

  Requeue TakeTurn(const std::string& key);
  Reading Read(const kube::ObjectReference& workload);
  Reading Adjust(const std::string& key, const kube::ObjectReference& workload, Reading reading);
  std::optional<Decision> Decide(const std::string& key, int32_t replicas);
  void UpdateReports(Workload& workload);
  void ForgetLocked(const std::string& subscription);

  const std::stop_token client_stop_;
  kube::ScaleClient scales_;
  kube::EventRecorder& events_;
  const BacklogTable& backlogs_;
  const ReportListener on_report_;
  WorkQueue queue_;  // Of workload keys.

  std::mutex mutex_;
  std::map<std::string, Workload> workloads_;
  std::map<std::string, std::string> workload_of_subscription_;
};

}  // namespace tidings
