#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "operator/reconcile/manifest_object.h"
#include "tidings/v1/admin.pb.h"

// Every decision of the reconciler, as pure functions.

namespace tidings {

// The claimant that may manage the resource: the one that does already, else the oldest valid one.
// Null if all are being deleted.
const ManifestObject* ChooseOwner(const Claimants& claimants);

// What the other claimants are told.
Outcome LostTo(const ManifestObject& owner);

// Why deleting `object` must leave its resource in place, or nullopt if it need not.
std::optional<std::string> ReasonToKeep(const ManifestObject& object, const Claimants& claimants);

// The calls that make the broker agree with a manifest, in this order.
struct Plan {
  bool manage = false;    // If not, the manifest gives up its claim and there are no calls.
  Resource desired = {};  // What the create or update sends.
  bool create = false;
  std::string parent = {};  // For the create.
  std::vector<std::string> update = {};
  std::optional<v1::SeekRequest> seek = {};
  Outcome outcome = {};  // If the calls succeed.
};

// Returns null if there is no such manifest.
using FindManifest = std::function<std::shared_ptr<const ManifestObject>(const ManifestId&)>;

// `owner` has a valid spec. `actual` is what the broker has under its resource's name.
Plan MakePlan(const ManifestObject& owner, const std::optional<Resource>& actual,
              const FindManifest& find, absl::Time now);

// What a subscription is told while the broker lacks its dead-letter topic.
Outcome DeadLetterTopicMissing(const std::string& topic);

// The outcome of a broker call that failed. `verb` is Read, Create, Update, Seek or Delete.
Outcome BrokerFailure(absl::string_view verb, const absl::Status& failure);

}  // namespace tidings
