#include "operator/reconcile/manifest_object.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

using kube::At;
using kube::IntAt;
using kube::Json;
using kube::StringAt;

ManifestStatus ParseStatus(const Json& json) {
  ManifestStatus status;
  status.observed_generation = IntAt(json, "observedGeneration");
  status.external_ref = StringAt(json, "externalRef");
  status.last_seek_id = StringAt(json, "lastSeekId");
  status.expire_time = StringAt(json, "expireTime");
  for (const Json& condition : At(json, "conditions")) {
    status.conditions[StringAt(condition, "type")] = {
        .holds = StringAt(condition, "status") == "True",
        .reason = StringAt(condition, "reason"),
        .message = StringAt(condition, "message"),
        .observed_generation = IntAt(condition, "observedGeneration"),
        .last_transition_time = StringAt(condition, "lastTransitionTime")};
  }
  return status;
}

Json StatusPatch(const ManifestStatus& from, const ManifestStatus& to) {
  Json patch = {{"observedGeneration", to.observed_generation}, {"conditions", Json::array()}};
  const auto set = [&](const char* field, std::string ManifestStatus::*member) {
    if (from.*member != to.*member) patch[field] = (to.*member).empty() ? Json() : Json(to.*member);
  };
  set("externalRef", &ManifestStatus::external_ref);
  set("lastSeekId", &ManifestStatus::last_seek_id);
  set("expireTime", &ManifestStatus::expire_time);
  for (const auto& [type, condition] : to.conditions) {
    Json& list = patch["conditions"];
    list.insert(type == kReady ? list.begin() : list.end(),
                Json{{"type", type},
                     {"status", condition.holds ? "True" : "False"},
                     {"reason", condition.reason},
                     {"message", condition.message},
                     {"observedGeneration", condition.observed_generation},
                     {"lastTransitionTime", condition.last_transition_time}});
  }
  return {{"status", patch}};
}

absl::Status Patch(kube::Client& client, ManifestObject& object, absl::string_view subresource,
                   const Json& patch) {
  ASSIGN_OR_RETURN(const Json written, client.MergePatch(absl::StrCat(object.Path(), subresource),
                                                         object.resource_version, patch));
  object.resource_version = StringAt(written, "metadata.resourceVersion");
  return absl::OkStatus();
}

}  // namespace

ManifestObject ManifestObject::Parse(Kind kind, const Json& object) {
  const Json& metadata = At(object, "metadata");
  std::vector<std::string> finalizers;
  for (const Json& finalizer : At(metadata, "finalizers")) {
    if (finalizer.is_string()) finalizers.push_back(finalizer.get<std::string>());
  }
  return {.manifest = ParseManifest(kind, object),
          .uid = StringAt(metadata, "uid"),
          .resource_version = StringAt(metadata, "resourceVersion"),
          .creation_time = StringAt(metadata, "creationTimestamp"),
          .deletion_time = StringAt(metadata, "deletionTimestamp"),
          .generation = IntAt(metadata, "generation"),
          .finalizers = std::move(finalizers),
          .status = ParseStatus(At(object, "status"))};
}

std::string ManifestObject::Path() const {
  return absl::StrCat("/apis/", kManifestApiVersion, "/namespaces/", manifest.id.name_space, "/",
                      Plural(manifest.id.kind), "/", manifest.id.name);
}

kube::ObjectReference ManifestObject::Reference() const {
  return {kManifestApiVersion, KindName(manifest.id.kind), manifest.id.name_space, manifest.id.name,
          uid};
}

std::string CollectionPath(Kind kind) {
  return absl::StrCat("/apis/", kManifestApiVersion, "/", Plural(kind));
}

absl::Status WriteFinalizer(kube::Client& client, ManifestObject& object, bool present) {
  if (object.HasFinalizer() == present) return absl::OkStatus();
  std::vector<std::string> finalizers = object.finalizers;
  std::erase(finalizers, kFinalizer);
  if (present) finalizers.emplace_back(kFinalizer);
  RETURN_IF_ERROR(Patch(client, object, "", {{"metadata", {{"finalizers", finalizers}}}}));
  object.finalizers = std::move(finalizers);
  return absl::OkStatus();
}

absl::Status WriteStatus(kube::Client& client, ManifestObject& object,
                         const ManifestStatus& status) {
  if (object.status == status) return absl::OkStatus();
  RETURN_IF_ERROR(Patch(client, object, "/status", StatusPatch(object.status, status)));
  object.status = status;
  return absl::OkStatus();
}

}  // namespace tidings
