#pragma once

#include <optional>
#include <string>

#include "operator/autoscale/autoscaler.h"
#include "operator/broker_client/broker_client.h"
#include "operator/kube/client.h"
#include "operator/kube/event_recorder.h"
#include "operator/loop/work_queue.h"
#include "operator/reconcile/manifest_cache.h"
#include "operator/reconcile/plan.h"

namespace tidings {

// Makes the broker agree with the manifests that name one resource. It only reads and acts: the
// decisions are in plan.h. Safe to call for different resources at once.
class Reconciler {
 public:
  Reconciler(kube::Client& client, BrokerClient& broker, ManifestCache& cache,
             kube::EventRecorder& events, Autoscaler& autoscaler)
      : client_(client), broker_(broker), cache_(cache), events_(events), autoscaler_(autoscaler) {}

  Requeue Reconcile(const std::string& resource_name);

  // Tells the autoscaler what the last reconcile did, without a call to anyone.
  void ResumeAutoscaling(const std::string& resource_name);

 private:
  // Each returns an error only if Kubernetes could not be read or written.
  absl::StatusOr<Outcome> Manage(ManifestObject& owner);
  absl::StatusOr<Outcome> StandBy(ManifestObject& object, const ManifestObject& owner);
  absl::StatusOr<Outcome> Finalize(ManifestObject& object, const Claimants& claimants);
  absl::StatusOr<Outcome> Converge(ManifestObject& owner, ManifestStatus& status);
  absl::StatusOr<bool> IsDeletedWithItsCrd(const ManifestObject& object);
  absl::Status CheckUnchanged(const ManifestObject& object);
  absl::Status SetFinalizer(ManifestObject& object, bool present);
  absl::StatusOr<Outcome> Report(ManifestObject& object, ManifestStatus status, Outcome outcome);

  Outcome CarryOut(const Plan& plan, const ManifestObject& owner, std::optional<Resource> actual,
                   ManifestStatus& status);
  std::optional<Outcome> CheckDeadLetterTopic(const ManifestObject& owner,
                                              const Resource& resource);
  void SyncAutoscaler(const ManifestObject& owner, ManifestStatus& status);
  Outcome Failed(absl::string_view verb, const ManifestObject& object, const absl::Status& failure);
  void Announce(const ManifestObject& object, std::string reason, std::string note,
                bool warning = false);

  kube::Client& client_;
  BrokerClient& broker_;
  ManifestCache& cache_;
  kube::EventRecorder& events_;
  Autoscaler& autoscaler_;
};

}  // namespace tidings
