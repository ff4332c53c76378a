#include "broker/routing/publish_router.h"

#include "broker/partition/entry.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int64_t kMaxUnconfirmedBytes = 256 << 20;
constexpr int64_t kRequestOverheadBytes = 1 << 10;
constexpr int64_t kReservedDiskBytes = 256 << 20;

// A topic stays with one partition for this much, so deliveries and acks come in long runs.
constexpr uint64_t kStripeBytes = 1 << 20;

}  // namespace

absl::Status PublishRouter::MeasureDisk(const Volume& volume) {
  const int64_t written = answered_bytes_;  // First, so that a write is counted at least once.
  ASSIGN_OR_RETURN(const uint64_t free_bytes, volume.FreeBytes());
  admissible_bytes_ = written + static_cast<int64_t>(free_bytes) - kReservedDiskBytes;
  return absl::OkStatus();
}

void PublishRouter::Publish(const stored::Resource& topic,
                            absl::Span<const absl::string_view> messages, Reply<uint64_t> reply) {
  if (admitted_bytes_ >= admissible_bytes_) {
    return reply(absl::UnavailableError(
        "the broker's disk is nearly full; ack or delete backlogs, or enlarge its volume"));
  }
  if (admitted_bytes_ - answered_bytes_ >= kMaxUnconfirmedBytes) {
    return reply(absl::UnavailableError("the broker is taking more than its disk can; try again"));
  }
  stored::ShardEntry header;
  header.set_topic(topic.id());
  stored::Publish& publish = *header.mutable_publish();
  publish.set_micros(absl::ToUnixMicros(clock_.Now()));
  publish.mutable_sizes()->Reserve(static_cast<int>(messages.size()));
  for (const absl::string_view message : messages) publish.add_sizes(message.size());
  Payload entry = EncodeEntry(header, messages);

  const int64_t cost = std::ssize(*entry) + kRequestOverheadBytes;
  admitted_bytes_ += cost;
  const uint64_t stripe =
      published_bytes_[topic.id() % published_bytes_.size()].fetch_add(entry->size()) /
      kStripeBytes;
  const auto& placement = topic.placement().shards();
  shards_.Run(
      GroupId{placement[static_cast<int>(stripe % placement.size())]},
      [this, cost, entry = std::move(entry), reply = std::move(reply)](Shard& shard) mutable {
        shard.Publish(std::move(entry),
                      [this, cost, reply = std::move(reply)](auto first_id) mutable {
                        answered_bytes_ += cost;
                        reply(std::move(first_id));
                      });
      });
}

}  // namespace tidings
