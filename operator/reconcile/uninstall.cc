#include "operator/reconcile/uninstall.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/log.h"
#include "common/status_macros.h"
#include "operator/kube/persist.h"
#include "operator/kube/scale_client.h"
#include "operator/reconcile/manifest_object.h"

namespace tidings {
namespace {

// ABORTED while a pod remains. A Deployment's own count leaves out the pods that are terminating.
absl::Status StopOperator(kube::Client& client, const kube::ObjectReference& deployment) {
  kube::ScaleClient scales(client);
  ASSIGN_OR_RETURN(const kube::Scale scale, scales.Get(deployment));
  if (scale.replicas != 0) RETURN_IF_ERROR(scales.Set(scale, 0));
  ASSIGN_OR_RETURN(
      const kube::Json pods,
      client.List(absl::StrCat("/api/v1/namespaces/", deployment.name_space, "/pods"),
                  {{"labelSelector", scale.pod_selector},
                   {"fieldSelector", "status.phase!=Failed,status.phase!=Succeeded"}}));
  if (!kube::At(pods, "items").empty())
    return absl::AbortedError("the operator's pods have not gone");
  return absl::OkStatus();
}

absl::Status RemoveFinalizers(kube::Client& client, Kind kind) {
  const absl::StatusOr<kube::Json> list = client.List(CollectionPath(kind));
  if (absl::IsNotFound(list.status())) return absl::OkStatus();
  RETURN_IF_ERROR(list.status());
  absl::Status result;
  for (const kube::Json& each : kube::At(*list, "items")) {
    ManifestObject object = ManifestObject::Parse(kind, each);
    const absl::Status written = WriteFinalizer(client, object, false);
    if (!absl::IsNotFound(written)) result.Update(written);
  }
  return result;
}

}  // namespace

absl::Status Uninstall(kube::Client& client, const std::string& name_space,
                       const std::string& deployment) {
  const absl::Status stopped = kube::Persist(client, [&] {
    return StopOperator(client, {"apps/v1", "Deployment", name_space, deployment});
  });
  // A pod on a dead node never goes, and that must not block the uninstall.
  if (absl::IsNotFound(stopped) || absl::IsAborted(stopped)) {
    LogWarning("going on without seeing the operator stop", {{"cause", stopped.message()}});
  } else {
    RETURN_IF_ERROR(stopped);
  }
  for (const Kind kind : kKinds) {
    RETURN_IF_ERROR(kube::Persist(client, [&] { return RemoveFinalizers(client, kind); }));
  }
  LogInfo("the finalizers are off; topics, subscriptions and messages stay on the broker");
  return absl::OkStatus();
}

}  // namespace tidings
