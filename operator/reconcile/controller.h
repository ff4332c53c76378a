#pragma once

#include <atomic>
#include <string>

#include "operator/loop/work_queue.h"
#include "operator/reconcile/manifest_cache.h"
#include "operator/reconcile/reconciler.h"

namespace tidings {

// Watches the manifests, and reconciles each resource that a change concerns. Work goes by resource
// name, so two manifests for one resource are never acted on at once. Thread-safe.
class Controller {
 public:
  Controller(kube::Client& client, BrokerClient& broker, kube::EventRecorder& events,
             Autoscaler& autoscaler);

  // Keeps the cache current until the client is stopped. Blocks.
  void Watch();

  // Reconciles and autoscales until `stop`. Blocks, and may be called again afterwards.
  void Act(const std::stop_token& stop);

  // Whether every kind has been listed. Nothing is reconciled before.
  bool synced() const { return unlisted_kinds_ == 0; }

  void Wake(const std::string& resource_name) { queue_.Add(resource_name); }
  void WakeAll();

 private:
  void WatchKind(Kind kind);

  kube::Client& client_;
  Autoscaler& autoscaler_;
  ManifestCache cache_;
  Reconciler reconciler_;
  WorkQueue queue_;
  std::atomic<int> unlisted_kinds_ = std::size(kKinds);
};

}  // namespace tidings
