#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "absl/types/span.h"
#include "broker/catalog/directory.h"
#include "broker/routing/shards.h"
#include "broker/storage/volume.h"

namespace tidings {

// Takes publishes to a partition of their topic, or refuses them under overload. Thread-safe.
class PublishRouter {
 public:
  PublishRouter(const Shards& shards, const ClusterView& view, const ClusterClock& clock)
      : shards_(shards), view_(view), clock_(clock) {}

  // Copies the messages before it returns. Once they are durable, replies with the id of the first;
  // the others follow in steps of kMessageIdStep. While it waits for a leader, it asks
  // `is_abandoned`.
  void Publish(ResourcePtr topic, absl::string_view ordering_key,
               absl::Span<const absl::string_view> messages, Reply<uint64_t> reply,
               std::function<bool()> is_abandoned = nullptr);

 private:
  // For messages without an ordering key. One that this broker leads if it can, and else one that
  // has a leader.
  GroupId ChooseShard(const stored::Placement& placement, uint64_t stripe) const;

  const Shards& shards_;
  const ClusterView& view_;
  const ClusterClock& clock_;
  std::atomic<int64_t> unconfirmed_bytes_ = 0;
  // By topic id, modulo the size. Topics that share one still visit all their partitions.
  std::array<std::atomic<uint64_t>, 1024> published_bytes_{};
};

}  // namespace tidings
