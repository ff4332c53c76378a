#include "operator/kube/scale_client.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::kube {
namespace {

std::string GroupPath(const std::string& api_version) {
  return absl::StrCat(absl::StrContains(api_version, '/') ? "/apis/" : "/api/", api_version);
}

absl::StatusOr<std::string> DiscoverPlural(Client& client, const ObjectReference& workload) {
  const absl::StatusOr<Json> group = client.Get(GroupPath(workload.api_version));
  if (absl::IsNotFound(group.status())) {
    return absl::NotFoundError(
        absl::StrCat("the cluster has no apiVersion ", Quote(workload.api_version)));
  }
  RETURN_IF_ERROR(group.status());
  const Json& resources = At(*group, "resources");
  for (const Json& resource : resources) {
    const std::string plural = StringAt(resource, "name");
    if (StringAt(resource, "kind") != workload.kind || absl::StrContains(plural, '/')) continue;
    const auto is_scale = [&](const Json& each) {
      return StringAt(each, "name") == plural + "/scale";
    };
    if (std::any_of(resources.begin(), resources.end(), is_scale)) return plural;
    return absl::NotFoundError(absl::StrCat("a ", workload.kind, " has no scale subresource"));
  }
  return absl::NotFoundError(
      absl::StrCat(workload.api_version, " has no kind ", Quote(workload.kind)));
}

}  // namespace

absl::StatusOr<Scale> ScaleClient::Get(const ObjectReference& workload) {
  ASSIGN_OR_RETURN(const std::string plural, FindPlural(workload));
  const std::string path =
      absl::StrCat(GroupPath(workload.api_version), "/namespaces/", workload.name_space, "/",
                   plural, "/", workload.name, "/scale");
  const absl::StatusOr<Json> scale = client_.Get(path);
  if (absl::IsNotFound(scale.status())) {
    const std::lock_guard lock(mutex_);
    plurals_.erase({workload.api_version, workload.kind});  // Its CRD may have been replaced.
    return absl::NotFoundError(absl::StrCat("no ", workload.kind, " ", Quote(workload.name),
                                            " in namespace ", Quote(workload.name_space)));
  }
  RETURN_IF_ERROR(scale.status());
  return Scale{.path = path,
               .resource_version = StringAt(*scale, "metadata.resourceVersion"),
               .replicas = static_cast<int32_t>(IntAt(*scale, "spec.replicas")),  // Absent at 0.
               .pod_selector = StringAt(*scale, "status.selector")};
}

absl::Status ScaleClient::Set(const Scale& scale, int32_t replicas) {
  return client_
      .MergePatch(scale.path, scale.resource_version, {{"spec", {{"replicas", replicas}}}})
      .status();
}

absl::StatusOr<std::string> ScaleClient::FindPlural(const ObjectReference& workload) {
  const std::pair key(workload.api_version, workload.kind);
  std::unique_lock lock(mutex_);
  if (const auto known = plurals_.find(key); known != plurals_.end()) return known->second;
  lock.unlock();
  ASSIGN_OR_RETURN(const std::string plural, DiscoverPlural(client_, workload));
  lock.lock();
  return plurals_[key] = plural;
}

}  // namespace tidings::kube
