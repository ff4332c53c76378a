#pragma once

#include <optional>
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
// fields that a manifest sets and that can change, so `desired` needs its dead-letter topic.
std::vector<std::string> ChangedFields(const Resource& desired, const Resource& actual);

struct ImmutableChange {
  std::string field;   // As a manifest's spec names it.
  std::string actual;  // Its value in the broker, ready for a message.
};

// A setting in which the two differ and that no update can change. The topic is not compared.
std::optional<ImmutableChange> FindImmutableChange(const Resource& desired, const Resource& actual);

// How long the resource's own setting keeps a message. Zero if it has none.
absl::Duration Retention(const Resource& resource);

}  // namespace tidings
