// How Feeds takes messages whose attempts are used up to their dead-letter topic.

#include <map>
#include <utility>

#include "broker/runtime/join.h"
#include "broker/shard/feeds.h"

namespace tidings {
namespace {

constexpr absl::Duration kRetryDelay = absl::Seconds(1);
constexpr int64_t kReadAhead = 1000;

// A publish request has one ordering key.
std::map<uint64_t, Leased> ByKey(const Leased& letters) {
  std::map<uint64_t, Leased> by_key;
  for (const Leased::Run& run : letters.runs) by_key[run.record->key()].runs.push_back(run);
  return by_key;
}

Feed::Forwarding OutcomeOf(const absl::Status& status) {
  if (status.ok()) return Feed::Forwarding::kStored;
  return absl::IsNotFound(status) ? Feed::Forwarding::kRefused : Feed::Forwarding::kToBeRetried;
}

}  // namespace

// One batch at a time, which bounds the memory and keeps the order.
void Feeds::ForwardDeadLetters(FeedKey key, Active& active) {
  if (active.is_forwarding || !active.feed.has_dead_letters()) return;
  const uint64_t life = active.life;
  Leased letters;
  const std::optional<Offset> missing = active.feed.TakeDeadLetters(letters);
  active.is_forwarding = true;
  if (missing) {
    return parts_.records.Load(key.topic, *missing, active.feed.ReadAheadOfDeadLetters(),
                               kReadAhead, [=, this](const absl::Status& status) {
                                 Active* alive = FindAlive(key, life);
                                 if (alive == nullptr) return;
                                 if (!status.ok())
                                   alive->feed.OnNotForwarded(*missing, loop_.Uptime());
                                 alive->is_forwarding = false;
                                 Flush(key, *alive);
                               });
  }

  Join join([=, this](const absl::Status& status) {
    ForwardAgain(key, life, status.ok() ? absl::ZeroDuration() : kRetryDelay);
  });
  const stored::DeliveryPolicy& policy = active.feed.state().cursor.policy();
  for (const auto& [hash, batch] : ByKey(letters)) {
    Done done = ReplyOn(
        loop_, [=, this, batch = batch, part = join.Add()](const absl::Status& status) mutable {
          if (Active* alive = FindAlive(key, life)) {
            alive->feed.OnForwarded(batch, OutcomeOf(status), loop_.Uptime());
          }
          part(absl::IsNotFound(status) ? absl::OkStatus() : status);
        });
    if (policy.has_dead_letter()) {
      parts_.dead_letters(policy.dead_letter(), batch, std::move(done));
    } else {
      done(absl::NotFoundError("the policy has been removed"));
    }
  }
}

void Feeds::ForwardAgain(FeedKey key, uint64_t life, absl::Duration delay) {
  loop_.Post([=, this] {
    if (Active* alive = FindAlive(key, life)) Flush(key, *alive);
  });
  loop_.PostAfter(delay, [=, this] {
    Active* alive = FindAlive(key, life);
    if (alive == nullptr) return;
    alive->is_forwarding = false;
    ForwardDeadLetters(key, *alive);
  });
}

}  // namespace tidings
