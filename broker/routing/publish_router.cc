#include "broker/routing/publish_router.h"

#include <xxhash.h>

#include "absl/container/inlined_vector.h"
#include "broker/partition/entry.h"

namespace tidings {
namespace {

constexpr int64_t kMaxUnconfirmedBytes = 256 << 20;
constexpr int64_t kRequestOverheadBytes = 1 << 10;

// A topic stays with one partition for this much, so deliveries and acks come in long runs.
constexpr uint64_t kStripeBytes = 1 << 20;

// It is stored, and chooses the key's partition, so it can never change. Keys that share one only
// wait for each other.
uint64_t HashOf(absl::string_view ordering_key) {
  if (ordering_key.empty()) return 0;
  return std::max<uint64_t>(XXH3_64bits(ordering_key.data(), ordering_key.size()), 1);
}

}  // namespace

void PublishRouter::Publish(ResourcePtr topic, absl::string_view ordering_key,
                            absl::Span<const absl::string_view> messages, Reply<uint64_t> reply,
                            std::function<bool()> is_abandoned) {
  if (unconfirmed_bytes_ >= kMaxUnconfirmedBytes) {
    return reply(
        absl::UnavailableError("the brokers are taking more than they can store; try again"));
  }
  const bool is_stamp_sure = clock_.IsChecked();
  stored::ShardEntry header;
  header.set_topic(topic->id());
  stored::Publish& publish = *header.mutable_publish();
  publish.set_micros(absl::ToUnixMicros(clock_.Now()));
  publish.set_key(HashOf(ordering_key));
  publish.mutable_sizes()->Reserve(static_cast<int>(messages.size()));
  for (const absl::string_view message : messages) publish.add_sizes(message.size());
  Payload entry = EncodeEntry(header, messages);

  const int64_t cost = std::ssize(*entry) + kRequestOverheadBytes;
  unconfirmed_bytes_ += cost;
  const uint64_t stripe =
      published_bytes_[topic->id() % published_bytes_.size()].fetch_add(entry->size()) /
      kStripeBytes;
  Executor& loop = shards_.at(GroupId{topic->placement().shards(0)}).loop();
  UntilLed<uint64_t>(
      loop, Repeat::kIfDeclined,
      [this, stripe, key = publish.key(), is_sure = is_stamp_sure, is_first = true,
       is_abandoned = std::move(is_abandoned), topic = std::move(topic),
       call = PublishCall{{}, std::move(entry)}](Reply<uint64_t> answer) mutable {
        // Its publisher may have sent it again and gone on, and this copy would then be out of
        // order.
        if (!std::exchange(is_first, false) && is_abandoned && is_abandoned()) {
          return answer(absl::CancelledError());
        }
        // A clock that is far behind would make the messages expire at once.
        if (!is_sure && !clock_.IsChecked()) return answer(NoLeader());
        if (!std::exchange(is_sure, true)) {
          call.entry = Restamped(*call.entry, absl::ToUnixMicros(clock_.Now()));
        }
        const auto& shards = topic->placement().shards();
        const GroupId shard = key == 0 ? ChooseShard(topic->placement(), stripe)
                                       : GroupId{shards[static_cast<int>(key % shards.size())]};
        shards_.Try(shard, call, std::move(answer));
      },
      [this, cost, reply = std::move(reply)](auto first_id) mutable {
        unconfirmed_bytes_ -= cost;
        reply(std::move(first_id));
      });
}

GroupId PublishRouter::ChooseShard(const stored::Placement& placement, uint64_t stripe) const {
  absl::InlinedVector<GroupId, 4> led_here;
  absl::InlinedVector<GroupId, 4> led_elsewhere;
  for (const uint32_t shard : placement.shards()) {
    if (const std::optional<NodeId> leader = view_.LeaderOf(GroupId{shard})) {
      (leader == NodeOf(view_.self()) ? led_here : led_elsewhere).push_back(GroupId{shard});
    }
  }
  const auto& best = led_here.empty() ? led_elsewhere : led_here;
  return best.empty() ? GroupId{placement.shards(0)} : best[stripe % best.size()];
}

}  // namespace tidings
