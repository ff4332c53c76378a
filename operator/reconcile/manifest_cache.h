#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "operator/reconcile/manifest_object.h"

namespace tidings {

// The manifests that the watches have shown, by id and by the resource that they name. Thread-safe.
class ManifestCache {
 public:
  // The resources that a change concerns: the manifest's own, and those that refer to it.
  using Affected = std::set<std::string>;

  Affected Put(ManifestObject object);
  Affected Erase(const ManifestId& id);
  Affected Replace(Kind kind, std::vector<ManifestObject> objects);

  // Notes that our own write has replaced this version, so the cache is behind until it has
  // another.
  void MarkSuperseded(const ManifestId& id, const std::string& resource_version);

  // Nullopt while one of them is behind. The change that ends this affects the resource.
  std::optional<Claimants> FindClaimants(const std::string& resource_name) const;

  // Null if there is none.
  std::shared_ptr<const ManifestObject> Find(const ManifestId& id) const;

  std::vector<std::string> ResourceNames() const;

 private:
  struct Entry {
    std::shared_ptr<const ManifestObject> object;
    std::set<std::string> superseded_versions;
  };

  void PutLocked(ManifestObject object, Affected& affected);
  void EraseLocked(const ManifestId& id, Affected& affected);
  void AddAffected(const Manifest& manifest, Affected& affected) const;

  mutable std::mutex mutex_;
  std::map<ManifestId, Entry> entries_;
  std::map<std::string, std::set<ManifestId>> claimants_;  // By resource name.
  std::map<ManifestId, std::set<ManifestId>> dependants_;  // By what they refer to.
};

}  // namespace tidings
