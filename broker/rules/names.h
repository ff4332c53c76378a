#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace tidings {

enum class ResourceKind { kTopic, kSubscription, kSnapshot };

// What a subscription or snapshot shows as its topic once that is deleted.
inline constexpr char kDeletedTopic[] = "_deleted-topic_";

// Checks a full name such as projects/shop/topics/orders. `field` is where the request has it.
absl::Status CheckName(ResourceKind kind, absl::string_view field, absl::string_view name);

// Checks a name such as projects/shop.
absl::Status CheckProject(absl::string_view field, absl::string_view project);

// The projects/shop of projects/shop/topics/orders. `name` has passed CheckName.
absl::string_view ProjectOf(absl::string_view name);

// What the names of a project's resources of one kind start with: projects/shop/topics/.
std::string CollectionOf(ResourceKind kind, absl::string_view project);

absl::Status NotFound(ResourceKind kind, absl::string_view name);
absl::Status AlreadyExists(ResourceKind kind, absl::string_view name);

}  // namespace tidings
