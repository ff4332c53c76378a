#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "broker/catalog/directory.h"
#include "broker/rules/pubsub.h"

// What each request changes, given the resources that exist. The log holds these changes and not
// the requests, so a later release with other rules replays it alike.

namespace tidings {

struct CatalogSettings {
  uint32_t shards = 1;

  // Topics or subscriptions in a project, and subscriptions on a topic. Snapshots get half.
  size_t resource_limit = 10'000;
};

// The names of resources that are being created, by CollectionOf.
using Creations = absl::flat_hash_map<std::string, absl::flat_hash_set<std::string>>;

struct PlanContext {
  const Directory& directory;
  const Creations& creations;
  const CatalogSettings& settings;
  absl::Time now;
  absl::Time reached;  // By the clocks of a majority.
  uint64_t id;         // For the change, and for a resource that it creates.
};

using Plan = absl::StatusOr<stored::Change>;

// Each checks its request, names included.
Plan PlanCreateTopic(const PlanContext& context, const pubsub::Topic& request);
Plan PlanUpdateTopic(const PlanContext& context, const pubsub::UpdateTopicRequest& request);
Plan PlanCreateSubscription(const PlanContext& context, const pubsub::Subscription& request);
Plan PlanUpdateSubscription(const PlanContext& context,
                            const pubsub::UpdateSubscriptionRequest& request);
Plan PlanModifyPushConfig(const PlanContext& context,
                          const pubsub::ModifyPushConfigRequest& request);
Plan PlanDetach(const PlanContext& context, const pubsub::DetachSubscriptionRequest& request);
Plan PlanUpdateSnapshot(const PlanContext& context, const pubsub::UpdateSnapshotRequest& request);

// `oldest` is the publish time of the subscription's oldest unacked message.
Plan PlanCreateSnapshot(const PlanContext& context, const pubsub::CreateSnapshotRequest& request,
                        std::optional<absl::Time> oldest);

// Both are ALREADY_EXISTS if the subscription has used `seek_id`.
Plan PlanSeek(const PlanContext& context, const pubsub::SeekRequest& request,
              const std::optional<std::string>& seek_id);
Plan PlanRecordSeekId(const PlanContext& context, const std::string& subscription,
                      const std::string& seek_id);

stored::Change Deletion(const stored::Resource& resource);

// What its partitions need in order to have the resource.
std::vector<stored::PartitionChange> Recreation(const stored::Resource& resource, absl::Time now);

// Copies what a subscription or snapshot shows of its topic, which is null once deleted.
void ReflectTopic(const pubsub::Topic* topic, stored::Resource& attached);

}  // namespace tidings
