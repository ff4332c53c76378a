#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "broker/catalog/catalog.pb.h"
#include "broker/rules/names.h"
#include "broker/rules/paging.h"
#include "broker/rules/pubsub.h"
#include "broker/storage/ids.h"

namespace tidings {

using ResourcePtr = std::shared_ptr<const stored::Resource>;

const std::string& NameOf(const stored::Resource& resource);
ResourceKind KindOf(const stored::Resource& resource);

// The Topic, Subscription or Snapshot that clients see.
const google::protobuf::Message& ViewOf(const stored::Resource& resource);

inline TopicId TopicOf(const stored::Resource& resource) {
  return TopicId{resource.placement().topic()};
}

inline bool IsPush(const pubsub::Subscription& subscription) {
  return !subscription.push_config().push_endpoint().empty();
}

// FAILED_PRECONDITION if the subscription has been detached.
absl::Status CheckAttached(const stored::Resource& subscription);

// The topics, subscriptions and snapshots that are in effect. Only the catalog changes them.
// Thread-safe.
class Directory {
 public:
  // NOT_FOUND if there is none. `name` has passed CheckName.
  absl::StatusOr<ResourcePtr> Find(ResourceKind kind, absl::string_view name) const;

  // The same for a name that a request has in `field`, which it checks.
  absl::StatusOr<ResourcePtr> Resolve(ResourceKind kind, absl::string_view field,
                                      absl::string_view name) const;

  // These give up to `limit` resources with names above `after`, in name order.
  std::vector<ResourcePtr> InProject(ResourceKind kind, absl::string_view project,
                                     absl::string_view after, size_t limit) const;
  std::vector<ResourcePtr> OnTopic(ResourceKind kind, TopicId topic, absl::string_view after = "",
                                   size_t limit = SIZE_MAX) const;

  size_t CountInProject(ResourceKind kind, absl::string_view project) const;
  size_t CountOnTopic(ResourceKind kind, TopicId topic) const;
  std::vector<ResourcePtr> All() const;

  // Restarts a subscription's expiration clock. This is kept in memory only.
  void NoteUse(absl::string_view name, absl::Time now);
  absl::Time LastUse(const stored::Resource& subscription) const;

  // The listener follows each Put. Call it before the catalog runs.
  void Listen(std::function<void(const ResourcePtr&)> listener) {
    listeners_.push_back(std::move(listener));
  }

  void Put(const ResourcePtr& resource);
  void Remove(const stored::Resource& resource);

 private:
  using ByName = absl::btree_map<std::string, ResourcePtr>;
  struct Known {
    ResourcePtr resource;
    absl::Time last_use = absl::InfinitePast();
  };

  std::vector<std::function<void(const ResourcePtr&)>> listeners_;

  mutable std::mutex mutex_;  // Guards all below.
  absl::flat_hash_map<std::string, Known> known_;
  absl::flat_hash_map<std::pair<ResourceKind, std::string>, ByName> by_project_;
  absl::flat_hash_map<std::pair<ResourceKind, TopicId>, ByName> by_topic_;
};

}  // namespace tidings
