#include "broker/feed/feed.h"

#include <algorithm>

#include "broker/feed/handout.h"
#include "broker/feed/plain_lineup.h"

namespace tidings {
namespace {

// Ending leases looks at all of a feed's, so it waits until several may be due.
constexpr absl::Duration kLeaseGrain = absl::Milliseconds(100);

// A stored lease is this much longer, so that a client's first extension needs no entry.
constexpr absl::Duration kStoredSlack = absl::Seconds(2);

// How far the clock that stamped a lease can be behind the cluster's.
constexpr absl::Duration kClockTolerance = absl::Seconds(5);

// Leases that are not stored get generations from the clock, so that an ack id from before a
// restart is unlikely to match a new lease.
constexpr uint64_t kGenerationSpread = 1 << 20;

}  // namespace

Feed::Feed(FeedKey key, const Partition& partition, const RecordCache& cache,
           const FeedLimits& limits, Moment now)
    : key_(key),
      state_{key.topic, partition, partition.cursors.at(key.subscription), cache, limits},
      generation_(state_.cursor.state.last_generation() +
                  absl::ToInt64Microseconds(now.time - absl::UnixEpoch() + now.uptime) %
                      kGenerationSpread) {
  StartLineup();
  RestoreLeases(now);
}

void Feed::StartLineup() {
  if (policy().ordered()) {
    auto lineup = std::make_unique<OrderedLineup>(state_);
    ordered_ = lineup.get();
    lineup_ = std::move(lineup);
  } else {
    lineup_ = std::make_unique<PlainLineup>(state_);
  }
}

void Feed::RestoreLeases(Moment now) {
  for (const auto& [number, chunk] : state_.cursor.leases.chunks()) {
    for (const StoredLeases::Run& run : *chunk) {
      const absl::Duration left =
          std::min(absl::FromUnixMicros(run.until_micros) + kClockTolerance - now.time,
                   absl::Microseconds(run.length_micros));
      for (Offset offset = run.first; offset < run.end; ++offset) {
        state_.leases.Grant(offset, {now.uptime + left, /*size=*/0, run.generation,
                                     ReceiverId::kNobody, run.key, run.GapOf(offset)});
      }
      state_.untouched_from = run.end;
      if (run.key != 0) ordered_->OnRestored(run.key, {run.first, run.end});
    }
  }
}

Journal::Bound Feed::BoundOf(absl::Duration lease, Moment now) {
  return {now.time + lease + kStoredSlack, lease + kStoredSlack};
}

std::optional<Handout::Obstacle> Feed::Take(const FetchRequest& request, Moment now,
                                            FetchResult& result) {
  if (ordered_ != nullptr) Resume(request, now.uptime);
  // A receiver's generations grow from one leader to the next, or a lost handout would not show.
  generation_ = std::max(generation_, request.last_generation);
  Handout handout(state_, request, now.uptime, ++generation_, result);
  lineup_->HandOut(handout);
  for (const Leased::Run& run : result.leased.runs) {
    if (IsStored(run.key)) journal_.Grant(run, generation_, BoundOf(request.lease, now));
  }
  if (const auto& unmatched = handout.unmatched()) {
    journal_.LeftOut(unmatched->offset, unmatched->size);
    Postpone(*unmatched, now.uptime + absl::Seconds(10));  // Until that is applied.
  }
  return handout.Finish();
}

bool Feed::IsStored(const Leased& leased) const {
  return std::ranges::any_of(leased.runs,
                             [&](const Leased::Run& run) { return IsStored(run.key); });
}

// A receiver must not get a key's later messages unless the earlier ones have reached it.
void Feed::Resume(const FetchRequest& request, absl::Duration now) {
  if (const std::optional<uint64_t> lost = ordered_->FindLostHandout(request)) {
    const auto is_lost = [&](Offset, const Lease& lease) { return lease.generation == lost; };
    for (const Offset offset : state_.leases.Select(is_lost)) Fail(offset, Blame::kNone, now);
  }
  for (const uint64_t key : ordered_->TakeOrphans(request)) {
    std::optional<Offset> doubtful;  // The first after the last that is known to have arrived.
    for (const Offset offset : ordered_->LeasesOf(key, 0)) {
      const Lease& lease = *state_.leases.Find(offset);
      if (lease.is_received || lease.state != Lease::State::kOut) {
        doubtful.reset();
      } else if (!doubtful) {
        doubtful = offset;
      }
    }
    if (doubtful && policy().exactly_once()) continue;
    if (doubtful) Fail(*doubtful, Blame::kNone, now);
    ordered_->Inherit(key, request);
  }
  ordered_->Refresh(now);
}

void Feed::Postpone(const Handout::Obstacle& message, absl::Duration retry) {
  if (!state_.IsWaiting(message.offset)) return;
  state_.untouched_from = std::max(state_.untouched_from, message.offset + 1);
  state_.delays.Add({message.offset, message.key != 0}, retry);
  if (message.key != 0) ordered_->OnChanged(message.offset);
}

void Feed::Wake(absl::Duration now) {
  if (state_.leases.earliest_deadline() + kLeaseGrain <= now) {
    for (const Offset offset : state_.leases.FindExpired(now)) Fail(offset, Blame::kCounts, now);
  }
  Refresh(now);
  for (const RetryDelays::Message due : state_.delays.TakeDue(now)) {
    due.is_ordered ? ordered_->OnChanged(due.offset) : lineup_->PutBack(due.offset);
  }
}

absl::Duration Feed::next_wake() const {
  return std::min(state_.leases.earliest_deadline() + kLeaseGrain, state_.delays.earliest());
}

void Feed::Refresh(absl::Duration now) {
  if (ordered_ != nullptr) ordered_->Refresh(now);
}

void Feed::OnSought() {
  state_.leases.EndAll();
  state_.delays = {};
  state_.new_failures.clear();
  successors_.clear();
  late_acks_.clear();
  dead_letters_.clear();
  journal_ = {};
  StartLineup();
}

}  // namespace tidings
