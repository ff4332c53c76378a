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
  PublishRouter(const Shards& shards, const Executor& clock) : shards_(shards), clock_(clock) {}

  // Copies the messages before it returns. Once they are durable, replies with the id of the first;
  // the others follow in steps of kMessageIdStep.
  void Publish(const stored::Resource& topic, absl::Span<const absl::string_view> messages,
               Reply<uint64_t> reply);

  // Publishes are refused before the disk is full, so that acks and deletes can still free it.
  // Call this before the first publish, and often afterwards.
  absl::Status MeasureDisk(const Volume& volume);

 private:
  const Shards& shards_;
  const Executor& clock_;

  // Totals since the start. What is admitted and not yet answered may still need room on the disk.
  std::atomic<int64_t> admitted_bytes_ = 0;
  std::atomic<int64_t> answered_bytes_ = 0;
  std::atomic<int64_t> admissible_bytes_ = 0;

  // By topic id, modulo the size. Topics that share one still visit all their partitions.
  std::array<std::atomic<uint64_t>, 1024> published_bytes_{};
};

}  // namespace tidings
