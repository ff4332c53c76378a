#pragma once

#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "google/pubsub/v1/pubsub.pb.h"

namespace tidings {

namespace pubsub = ::google::pubsub::v1;

enum class Kind { kTopic, kSubscription, kSnapshot };
inline constexpr Kind kKinds[] = {Kind::kTopic, Kind::kSubscription, Kind::kSnapshot};

std::string KindName(Kind kind);  // Topic
std::string Noun(Kind kind);      // topic
std::string Plural(Kind kind);    // topics

// A resource as the API shows it.
using Resource = std::variant<pubsub::Topic, pubsub::Subscription, pubsub::Snapshot>;

// What a subscription or snapshot has for its topic once that is deleted.
inline constexpr char kDeletedTopic[] = "_deleted-topic_";

// The update mask that turns `actual` into `desired`, which is of the same kind. It covers the
// fields that a manifest sets and that can change.
std::vector<std::string> ChangedFields(const Resource& desired, const Resource& actual);

// How long the resource's own setting keeps a message. Zero if it has none.
absl::Duration Retention(const Resource& resource);

}  // namespace tidings
