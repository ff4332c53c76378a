#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "operator/manifest/resource.h"

namespace tidings::cli {

struct ResourceName {
  std::string project;
  std::string id;
};

Kind KindOf(const Resource& resource);
const std::string& NameOf(const Resource& resource);

// projects/shop/topics/orders
std::string JoinName(Kind kind, const ResourceName& name);

// What is not a full name, such as _deleted-topic_, is all id.
ResourceName SplitName(const std::string& full_name);

// shop/orders, or only orders when seen from the project shop.
std::string ShortName(const std::string& full_name, const std::string& seen_from = "");

// The full name for what a user typed: orders, shop/orders or projects/shop/topics/orders.
absl::StatusOr<std::string> ResolveName(Kind kind, const std::string& typed,
                                        const std::string& project);

// Takes topic, topics, subscription, subscriptions, sub, subs, snapshot and snapshots.
absl::StatusOr<Kind> ParseKind(const std::string& typed);

}  // namespace tidings::cli
