#include "operator/reconcile/manifest_cache.h"

namespace tidings {
namespace {

// A set, since two references may name one manifest.
std::set<ManifestId> Dependencies(const Manifest& manifest) {
  std::set<ManifestId> ids;
  if (!manifest.spec.ok()) return ids;
  const Spec& spec = *manifest.spec;
  for (const Reference* reference :
       {spec.parent ? &*spec.parent : nullptr,
        spec.dead_letter_topic ? &*spec.dead_letter_topic : nullptr,
        spec.seek ? std::get_if<Reference>(&spec.seek->target) : nullptr}) {
    if (reference != nullptr && reference->external.empty()) ids.insert(reference->manifest);
  }
  return ids;
}

template <typename Key>
void Unindex(std::map<Key, std::set<ManifestId>>& index, const Key& key, const ManifestId& id) {
  std::set<ManifestId>& ids = index.at(key);
  ids.erase(id);
  if (ids.empty()) index.erase(key);
}

}  // namespace

ManifestCache::Affected ManifestCache::Put(ManifestObject object) {
  const std::lock_guard lock(mutex_);
  Affected affected;
  PutLocked(std::move(object), affected);
  return affected;
}

ManifestCache::Affected ManifestCache::Erase(const ManifestId& id) {
  const std::lock_guard lock(mutex_);
  Affected affected;
  EraseLocked(id, affected);
  return affected;
}

ManifestCache::Affected ManifestCache::Replace(Kind kind, std::vector<ManifestObject> objects) {
  const std::lock_guard lock(mutex_);
  std::vector<ManifestId> former;
  for (const auto& [id, entry] : entries_) {
    if (id.kind == kind) former.push_back(id);
  }
  // This drops the marks too: after etcd is restored, a superseded version may be current again.
  Affected affected;
  for (const ManifestId& id : former) EraseLocked(id, affected);
  for (ManifestObject& object : objects) PutLocked(std::move(object), affected);
  return affected;
}

void ManifestCache::MarkSuperseded(const ManifestId& id, const std::string& resource_version) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry != entries_.end()) entry->second.superseded_versions.insert(resource_version);
}

std::optional<Claimants> ManifestCache::FindClaimants(const std::string& resource_name) const {
  const std::lock_guard lock(mutex_);
  Claimants claimants;
  const auto ids = claimants_.find(resource_name);
  if (ids == claimants_.end()) return claimants;
  for (const ManifestId& id : ids->second) {
    const Entry& entry = entries_.at(id);
    if (entry.superseded_versions.contains(entry.object->resource_version)) return std::nullopt;
    claimants.push_back(entry.object);
  }
  return claimants;
}

std::shared_ptr<const ManifestObject> ManifestCache::Find(const ManifestId& id) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? nullptr : entry->second.object;
}

std::vector<std::string> ManifestCache::ResourceNames() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, ids] : claimants_) names.push_back(name);
  return names;
}

void ManifestCache::PutLocked(ManifestObject object, Affected& affected) {
  const ManifestId id = object.manifest.id;
  std::set<std::string> superseded;
  if (const auto former = entries_.find(id);
      former != entries_.end() &&
      former->second.superseded_versions.contains(object.resource_version)) {
    superseded = former->second.superseded_versions;
  }
  EraseLocked(id, affected);

  claimants_[object.manifest.resource_name].insert(id);
  for (const ManifestId& dependency : Dependencies(object.manifest)) {
    dependants_[dependency].insert(id);
  }
  AddAffected(object.manifest, affected);
  entries_[id] = {std::make_shared<const ManifestObject>(std::move(object)), std::move(superseded)};
}

void ManifestCache::EraseLocked(const ManifestId& id, Affected& affected) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return;
  const Manifest& manifest = entry->second.object->manifest;
  AddAffected(manifest, affected);
  Unindex(claimants_, manifest.resource_name, id);
  for (const ManifestId& dependency : Dependencies(manifest)) Unindex(dependants_, dependency, id);
  entries_.erase(entry);
}

void ManifestCache::AddAffected(const Manifest& manifest, Affected& affected) const {
  affected.insert(manifest.resource_name);
  const auto dependants = dependants_.find(manifest.id);
  if (dependants == dependants_.end()) return;
  for (const ManifestId& id : dependants->second) {
    affected.insert(entries_.at(id).object->manifest.resource_name);
  }
}

}  // namespace tidings
