#include "operator/reconcile/controller.h"

#include <nlohmann/json.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "common/log.h"
#include "operator/kube/list_watch.h"
#include "operator/loop/clock.h"

namespace tidings {
namespace {

// This is what bounds our load on the API server.
constexpr int kWorkers = 8;

}  // namespace

Controller::Controller(kube::Client& client, BrokerClient& broker, kube::EventRecorder& events,
                       Autoscaler& autoscaler)
    : client_(client),
      autoscaler_(autoscaler),
      reconciler_(client, broker, cache_, events, autoscaler),
      queue_(Backoff(absl::Milliseconds(100), absl::Seconds(30)),
             [this](const std::string& name) { return reconciler_.Reconcile(name); }) {}

void Controller::Watch() {
  std::vector<std::jthread> watches;
  for (const Kind kind : kKinds) watches.emplace_back([this, kind] { WatchKind(kind); });
}

void Controller::Act(const std::stop_token& stop) {
  while (!synced()) {
    if (!SleepFor(absl::Milliseconds(10), stop)) return;
  }
  LogInfo("reconciling manifests");
  WakeAll();
  // All of them first, or a shared workload would shrink to what one of its subscriptions wants.
  for (const std::string& name : cache_.ResourceNames()) reconciler_.ResumeAutoscaling(name);
  // It outlasts the reconcilers, which tell it what to scale.
  const std::jthread scaling([this](const std::stop_token& done) { autoscaler_.Run(done); });
  queue_.Run(kWorkers, stop);
}

void Controller::WakeAll() {
  for (const std::string& name : cache_.ResourceNames()) Wake(name);
}

void Controller::WatchKind(Kind kind) {
  const auto wake = [this](const ManifestCache::Affected& names) {
    for (const std::string& name : names) Wake(name);
  };
  bool listed = false;
  kube::CollectionHandlers handlers;
  handlers.replace = [&](const kube::Json& list) {
    std::vector<ManifestObject> objects;
    for (const kube::Json& each : list) objects.push_back(ManifestObject::Parse(kind, each));
    wake(cache_.Replace(kind, std::move(objects)));
    if (!std::exchange(listed, true)) --unlisted_kinds_;
  };
  handlers.put = [&](const kube::Json& object) {
    wake(cache_.Put(ManifestObject::Parse(kind, object)));
  };
  handlers.erase = [&](const kube::Json& object) {
    wake(cache_.Erase(ParseManifest(kind, object).id));
  };
  kube::ListAndWatch(client_, CollectionPath(kind), handlers);
}

}  // namespace tidings
