#include "broker/catalog/directory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

template <typename Lists>
std::vector<ResourcePtr> PageOf(const Lists& lists, const typename Lists::key_type& key,
                                absl::string_view after, size_t limit) {
  std::vector<ResourcePtr> page;
  const auto list = lists.find(key);
  if (list == lists.end()) return page;
  for (auto it = list->second.upper_bound(after); it != list->second.end() && page.size() < limit;
       ++it) {
    page.push_back(it->second);
  }
  return page;
}

template <typename Lists>
size_t SizeOf(const Lists& lists, const typename Lists::key_type& key) {
  const auto list = lists.find(key);
  return list == lists.end() ? 0 : list->second.size();
}

template <typename Lists>
void EraseFrom(Lists& lists, const typename Lists::key_type& key, const std::string& name) {
  lists[key].erase(name);
  if (lists[key].empty()) lists.erase(key);
}

}  // namespace

const std::string& NameOf(const stored::Resource& resource) {
  if (resource.has_topic()) return resource.topic().name();
  return resource.has_subscription() ? resource.subscription().name() : resource.snapshot().name();
}

ResourceKind KindOf(const stored::Resource& resource) {
  if (resource.has_topic()) return ResourceKind::kTopic;
  return resource.has_subscription() ? ResourceKind::kSubscription : ResourceKind::kSnapshot;
}

const google::protobuf::Message& ViewOf(const stored::Resource& resource) {
  if (resource.has_topic()) return resource.topic();
  if (resource.has_subscription()) return resource.subscription();
  return resource.snapshot();
}

absl::Status CheckAttached(const stored::Resource& subscription) {
  if (!subscription.subscription().detached()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("subscription ", Quote(NameOf(subscription)),
                   " has been detached from its topic; it can only be read, updated or deleted"));
}

absl::StatusOr<ResourcePtr> Directory::Resolve(ResourceKind kind, absl::string_view field,
                                               absl::string_view name) const {
  RETURN_IF_ERROR(CheckName(kind, field, name));
  return Find(kind, name);
}

absl::StatusOr<ResourcePtr> Directory::Find(ResourceKind kind, absl::string_view name) const {
  std::lock_guard lock(mutex_);
  const auto it = known_.find(name);
  if (it == known_.end() || KindOf(*it->second.resource) != kind) return NotFound(kind, name);
  return it->second.resource;
}

std::vector<ResourcePtr> Directory::InProject(ResourceKind kind, absl::string_view project,
                                              absl::string_view after, size_t limit) const {
  std::lock_guard lock(mutex_);
  return PageOf(by_project_, {kind, std::string(project)}, after, limit);
}

std::vector<ResourcePtr> Directory::OnTopic(ResourceKind kind, TopicId topic,
                                            absl::string_view after, size_t limit) const {
  std::lock_guard lock(mutex_);
  return PageOf(by_topic_, {kind, topic}, after, limit);
}

size_t Directory::CountInProject(ResourceKind kind, absl::string_view project) const {
  std::lock_guard lock(mutex_);
  return SizeOf(by_project_, {kind, std::string(project)});
}

size_t Directory::CountOnTopic(ResourceKind kind, TopicId topic) const {
  std::lock_guard lock(mutex_);
  return SizeOf(by_topic_, {kind, topic});
}

std::vector<ResourcePtr> Directory::All() const {
  std::lock_guard lock(mutex_);
  std::vector<ResourcePtr> all;
  all.reserve(known_.size());
  for (const auto& [name, known] : known_) all.push_back(known.resource);
  return all;
}

void Directory::NoteUse(absl::string_view name, absl::Time now) {
  std::lock_guard lock(mutex_);
  if (const auto it = known_.find(name); it != known_.end()) it->second.last_use = now;
}

absl::Time Directory::LastUse(const stored::Resource& subscription) const {
  const absl::Time stored = absl::FromUnixMicros(subscription.last_used_micros());
  std::lock_guard lock(mutex_);
  const auto it = known_.find(NameOf(subscription));
  return it == known_.end() ? stored : std::max(stored, it->second.last_use);
}

void Directory::Put(const ResourcePtr& resource) {
  const std::string& name = NameOf(*resource);
  const ResourceKind kind = KindOf(*resource);
  std::unique_lock lock(mutex_);
  known_[name].resource = resource;
  by_project_[{kind, std::string(ProjectOf(name))}][name] = resource;
  if (!resource->has_topic()) by_topic_[{kind, TopicOf(*resource)}][name] = resource;
  lock.unlock();
  for (const auto& listener : listeners_) listener(resource);
}

void Directory::Remove(const stored::Resource& resource) {
  const std::string& name = NameOf(resource);
  const ResourceKind kind = KindOf(resource);
  std::lock_guard lock(mutex_);
  known_.erase(name);
  EraseFrom(by_project_, {kind, std::string(ProjectOf(name))}, name);
  if (!resource.has_topic()) EraseFrom(by_topic_, {kind, TopicOf(resource)}, name);
}

}  // namespace tidings
