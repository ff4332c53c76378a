#include "broker/shard/backlog_reporter.h"

#include "common/log.h"

namespace tidings {
namespace {

// A busy shard's changes are reported together.
constexpr absl::Duration kReportDelay = absl::Milliseconds(5);

}  // namespace

void BacklogReporter::StartAfresh() {
  ++fresh_starts_;
  reported_.clear();
  unsent_.Clear();
  unsent_.set_afresh(true);
  for (const auto& [topic, partition] : partitions_) Touch(topic);
  ReportTouched();
}

void BacklogReporter::Flush() {
  if (!group_.IsCurrent()) return;
  unsent_.set_term(group_.term());
  unsent_.set_sequence(++sent_);
  listener_.OnReport(group_.id(), std::exchange(unsent_, {}));
}

void BacklogReporter::Touch(TopicId topic) {
  if (!group_.leads()) return;
  if (touched_.empty()) loop_.PostAfter(kReportDelay, [this] { ReportTouched(); });
  touched_.insert(topic);
}

void BacklogReporter::Forget(CursorId subscription) {
  if (reported_.erase(subscription) > 0) AddRow(subscription, std::nullopt);
}

void BacklogReporter::Measure(FeedKey key, Reply<Backlog> reply) {
  const Cursor* cursor = Find(key);
  if (cursor == nullptr) return reply(absl::NotFoundError("the subscription has been deleted"));
  if (cursor->is_seeking()) return reply(absl::UnavailableError("the subscription is seeking"));
  Backlog backlog = Count(key, *cursor);
  if (backlog.unacked.messages == 0) return reply(backlog);

  const Offset floor = cursor->acked.floor();
  if (const RecordStore::Stamp& known = reported_[key.subscription].oldest;
      floor >= known.first && floor < known.end) {
    backlog.oldest = known.time;
    return reply(backlog);
  }
  records_.FindStamp(
      key.topic, floor,
      [this, key, floor, backlog,
       reply = std::move(reply)](absl::StatusOr<RecordStore::Stamp> stamp) mutable {
        const Cursor* now = Find(key);
        if (now == nullptr || (!stamp.ok() && now->acked.floor() != floor)) {
          return Measure(key, std::move(reply));
        }
        if (!stamp.ok()) {
          LogError("cannot read a backlog's age", {{"error", stamp.status().message()}});
          return reply(stamp.status());
        }
        reported_[key.subscription].oldest = *stamp;
        backlog.oldest = stamp->time;
        reply(backlog);
      });
}

Backlog BacklogReporter::Count(FeedKey key, const Cursor& cursor) const {
  const Partition& partition = partitions_.at(key.topic);
  Backlog backlog;
  backlog.unacked = {static_cast<int64_t>(partition.UnackedMessages(cursor)),
                     static_cast<int64_t>(partition.UnackedBytes(cursor))};
  const auto set = [&](Figure figure, uint64_t value) {
    backlog.figures.at(figure) = static_cast<int64_t>(value);
  };
  if (const Feed* feed = feeds_.Find(key)) {
    set(kLeased, feed->state().leases.size());
    set(kDelayed, feed->state().delays.size());
  }
  set(kRetainedAcked, partition.RetainedAckedMessages(key.subscription));
  const stored::CursorState::Totals totals = partition.TotalsOf(cursor);
  set(kReceived, totals.received());
  set(kFiltered, totals.filtered());
  set(kAcked, totals.acked());
  set(kExpired, totals.expired());
  set(kDeadLettered, totals.dead_lettered());
  return backlog;
}

void BacklogReporter::ReportTouched() {
  for (const TopicId topic : std::exchange(touched_, {})) {
    const auto partition = partitions_.find(topic);
    if (partition == partitions_.end()) continue;
    for (const auto& [id, cursor] : partition->second.cursors) {
      if (cursor.is_subscription()) Report({topic, id});
    }
  }
}

void BacklogReporter::Report(FeedKey key) {
  // One at a time, or an older figure could overtake a newer one.
  if (std::exchange(reported_[key.subscription].measuring, true)) return Touch(key.topic);
  Measure(key, [this, key, start = fresh_starts_](const absl::StatusOr<Backlog>& measured) {
    if (start != fresh_starts_) return;
    if (absl::IsNotFound(measured.status()) && Find(key) == nullptr) return;
    Reported& reported = reported_[key.subscription];
    reported.measuring = false;
    // A seek takes a moment, and the figure from before it holds until it has finished.
    if (absl::IsUnavailable(measured.status())) return;
    const std::optional<Backlog> backlog = measured.ok() ? std::optional(*measured) : std::nullopt;
    if (std::exchange(reported.backlog, backlog) != backlog) AddRow(key.subscription, backlog);
  });
}

void BacklogReporter::AddRow(CursorId subscription, const std::optional<Backlog>& backlog) {
  wire::BacklogReport::Row& row = *unsent_.add_rows();
  row.set_subscription(Raw(subscription));
  row.set_known(backlog.has_value());
  if (backlog) row.mutable_figures()->Add(backlog->figures.begin(), backlog->figures.end());
  if (backlog && backlog->oldest) {
    row.set_messages(backlog->unacked.messages);
    row.set_bytes(backlog->unacked.bytes);
    row.set_oldest_micros(absl::ToUnixMicros(*backlog->oldest));
  }
  FlushSoon();
}

void BacklogReporter::FlushSoon() {
  if (std::exchange(flush_posted_, true)) return;
  loop_.Post([this] {
    flush_posted_ = false;
    Flush();
  });
}

}  // namespace tidings
