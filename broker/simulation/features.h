#pragma once

#include <optional>
#include <random>
#include <string>

#include "broker/simulation/client.h"

namespace tidings {

// A subscription's settings, and what they mean in plain code.
struct Features {
  static constexpr char kDeadLetterTopic[] = "dead-letters";

  struct Retry {
    absl::Duration minimum;
    absl::Duration maximum;
  };

  // Any mix of a filter, ordering, exactly-once and dead-lettering.
  static Features Random(std::mt19937_64& random);

  // For Client::CreateSubscription.
  std::string Settings() const;
  bool Admits(const pubsub::PubsubMessage& message) const;
  // Whether the two have to arrive in the order of their publishing.
  bool Orders(const pubsub::PubsubMessage& one, const pubsub::PubsubMessage& other) const;
  absl::Duration BackoffAfter(int failures) const;

  size_t filter = 0;  // One of a few. The first is none.
  bool ordered = false;
  bool exactly_once = false;
  int max_attempts = 0;  // 0 without a dead-letter policy.
  std::optional<Retry> retry{};
  absl::Duration lease = absl::Seconds(10);
  absl::Duration retention = absl::Hours(7 * 24);
  bool retains_acked = false;
  std::string push_endpoint{};
};

// Often tiny, so that ordering spills to the index. No subscriber can tell.
FeedLimits RandomMemoryLimits(std::mt19937_64& random);

// Has attributes that the filters tell apart.
pubsub::PubsubMessage RandomMessage(std::mt19937_64& random, const std::string& data,
                                    const std::string& ordering_key);
// One of `count` keys, or none.
std::string RandomKey(std::mt19937_64& random, int count);

// Without what the broker adds.
pubsub::PubsubMessage AsPublished(pubsub::PubsubMessage message);
// The count, bytes and oldest time of a backlog that has these.
v1::RegionBacklog FiguresOf(const Messages& messages);
// In those three.
bool HaveSameBacklog(const v1::RegionBacklog& one, const v1::RegionBacklog& other);
// Empty if there is none.
std::string AttributeOf(const pubsub::PubsubMessage& message, const std::string& name);

}  // namespace tidings
