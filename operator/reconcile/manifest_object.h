#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "operator/kube/client.h"
#include "operator/kube/object_reference.h"
#include "operator/manifest/manifest.h"
#include "operator/reconcile/manifest_status.h"

namespace tidings {

// It is on a manifest just while that manifest manages its resource.
inline constexpr char kFinalizer[] = "pubsub.tidings.dev/finalizer";

// A manifest as Kubernetes stores it.
struct ManifestObject {
  static ManifestObject Parse(Kind kind, const kube::Json& object);

  bool deleting() const { return !deletion_time.empty(); }
  bool HasFinalizer() const {
    return std::find(finalizers.begin(), finalizers.end(), kFinalizer) != finalizers.end();
  }
  std::string Path() const;
  kube::ObjectReference Reference() const;

  Manifest manifest;
  std::string uid;
  std::string resource_version;
  std::string creation_time;  // RFC 3339 in UTC, so it sorts as text.
  std::string deletion_time;  // Likewise, and empty until its deletion is asked for.
  int64_t generation = 0;
  std::vector<std::string> finalizers;
  ManifestStatus status;
};

// The manifests that name one resource.
using Claimants = std::vector<std::shared_ptr<const ManifestObject>>;

// Where a kind's manifests are listed, over all namespaces.
std::string CollectionPath(Kind kind);

// Each of these writes only if it changes something, and then updates `object`. They fail with
// ABORTED if `object` was out of date.
absl::Status WriteFinalizer(kube::Client& client, ManifestObject& object, bool present);
absl::Status WriteStatus(kube::Client& client, ManifestObject& object,
                         const ManifestStatus& status);

}  // namespace tidings
