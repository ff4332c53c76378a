#include "broker/metrics/backlog_board.h"

#include <algorithm>

#include "common/proto_time.h"

namespace tidings {
namespace {

// A watcher that has had nothing for one beat gets an empty update at the next.
constexpr absl::Duration kBeat = absl::Milliseconds(100);
// Less than it takes to replace a silent leader.
constexpr absl::Duration kFiguresLife = absl::Milliseconds(700);
constexpr absl::Duration kBetweenResends = absl::Milliseconds(200);
// Longer than an election. After that, a watcher does better with another broker.
constexpr absl::Duration kOutOfTouch = absl::Seconds(3);

void SetFigures(const std::array<int64_t, kFigures>& figures, v1::RegionBacklog& backlog) {
  backlog.set_leased_messages(figures[kLeased]);
  backlog.set_delayed_messages(figures[kDelayed]);
  backlog.set_retained_acked_messages(figures[kRetainedAcked]);
  v1::MessageTotals& totals = *backlog.mutable_totals();
  totals.set_received(figures[kReceived]);
  totals.set_filtered(figures[kFiltered]);
  totals.set_acked(figures[kAcked]);
  totals.set_expired(figures[kExpired]);
  totals.set_dead_lettered(figures[kDeadLettered]);
}

}  // namespace

BacklogBoard::BacklogBoard(Executor& loop, Links& links, const ClusterClock& clock, uint32_t shards,
                           std::string region)
    : loop_(loop), links_(links), clock_(clock), region_(std::move(region)), shards_(shards + 1) {
  links.Handle(wire::BACKLOG_REPORT,
               [this](const Links::Sender& sender, const Parcel& parcel, auto) {
                 loop_.Post([this, sender, report = parcel.As<wire::BacklogReport>()] {
                   Take(NodeOf(sender.member), sender.group, report);
                 });
               });
}

void BacklogBoard::Read(absl::AnyInvocable<void(v1::BacklogUpdate)> reply) {
  loop_.Post([this, reply = std::move(reply)]() mutable {
    ExpireFigures();
    reply(FullUpdate());
  });
}

void BacklogBoard::Watch(std::shared_ptr<BacklogWatcher> watcher) {
  loop_.Post([this, watcher = std::move(watcher)] {
    if (!closed_.ok()) return watcher->Close(closed_);
    ExpireFigures();
    watchers_[watcher].last_sent = loop_.Uptime();
    watcher->Send(FullUpdate());
    if (!std::exchange(beating_, true)) Beat();
  });
}

void BacklogBoard::Resume(std::shared_ptr<BacklogWatcher> watcher) {
  loop_.Post([this, watcher = std::move(watcher)] {
    if (const auto it = watchers_.find(watcher); it != watchers_.end()) it->second.sending = false;
    FlushSoon();
  });
}

void BacklogBoard::Unwatch(std::shared_ptr<BacklogWatcher> watcher) {
  loop_.Post([this, watcher = std::move(watcher)] { watchers_.erase(watcher); });
}

void BacklogBoard::CloseAll(const absl::Status& status) {
  loop_.Post([this, status] {
    closed_ = status;
    for (auto& [watcher, unsent] : std::exchange(watchers_, {})) watcher->Close(status);
  });
}

void BacklogBoard::OnReport(GroupId shard, const wire::BacklogReport& report) {
  for (const NodeId node : links_.Nodes()) {
    links_.Send(node, wire::BACKLOG_REPORT, shard, Parcel::Of(report));
  }
  loop_.Post([=, this] { Take(links_.self(), shard, report); });
}

void BacklogBoard::Take(NodeId leader, GroupId shard, const wire::BacklogReport& report) {
  ShardFigures& figures = shards_.at(Raw(shard));
  if (report.term() < figures.term) return;
  const absl::Duration now = last_report_at_ = loop_.Uptime();
  if (report.afresh()) {
    figures = {.backlogs = {}, .term = report.term(), .vouched_at = {}};
  } else if (report.term() != figures.term || report.sequence() != figures.sequence + 1 ||
             figures.sequence == 0) {
    figures.sequence = 0;
    if (now - figures.asked_at < kBetweenResends) return;
    figures.asked_at = now;
    return links_.Send(leader, wire::BACKLOG_RESEND, shard, {});
  }
  figures.sequence = report.sequence();
  if (!std::exchange(figures.vouched_at, now)) MarkAllChanged();
  for (const wire::BacklogReport::Row& row : report.rows()) {
    const CursorId id{row.subscription()};
    if (row.known()) {
      Backlog& backlog = figures.backlogs[id];
      backlog = {{row.messages(), row.bytes()}, absl::FromUnixMicros(row.oldest_micros())};
      std::copy_n(row.figures().begin(), std::min<int>(row.figures_size(), kFigures),
                  backlog.figures.begin());
    } else {
      figures.backlogs.erase(id);
    }
    if (subscriptions_.contains(id)) MarkChanged(id);
  }
}

void BacklogBoard::ExpireFigures() {
  for (ShardFigures& figures : shards_) {
    if (!figures.vouched_at || loop_.Uptime() - *figures.vouched_at < kFiguresLife) continue;
    figures.vouched_at.reset();
    MarkAllChanged();
  }
}

void BacklogBoard::OnPut(const ResourcePtr& resource) {
  if (resource->has_topic()) return OnTopic(NameOf(*resource), true);
  if (!resource->has_subscription()) return;
  loop_.Post([this, resource] {
    subscriptions_[CursorId{resource->id()}] = resource;
    for (auto& [watcher, unsent] : watchers_) unsent.removed.erase(NameOf(*resource));
    MarkChanged(CursorId{resource->id()});
  });
}

void BacklogBoard::OnRemoved(const ResourcePtr& resource) {
  if (resource->has_topic()) return OnTopic(NameOf(*resource), false);
  if (!resource->has_subscription()) return;
  loop_.Post([this, resource] {
    subscriptions_.erase(CursorId{resource->id()});
    for (auto& [watcher, unsent] : watchers_) {
      unsent.changed.erase(CursorId{resource->id()});
      unsent.removed.insert(NameOf(*resource));
    }
    FlushSoon();
  });
}

void BacklogBoard::OnTopic(const std::string& name, bool exists) {
  loop_.Post([=, this] {
    const bool is_news = exists ? topics_.insert(name).second : topics_.erase(name) > 0;
    if (!is_news || watchers_.empty()) return;
    for (const auto& [id, resource] : subscriptions_) {
      if (resource->subscription().dead_letter_policy().dead_letter_topic() == name)
        MarkChanged(id);
    }
  });
}

v1::BacklogUpdate BacklogBoard::NewUpdate() const {
  v1::BacklogUpdate update;
  *update.mutable_time() = ToProto(clock_.Now());
  return update;
}

v1::BacklogUpdate BacklogBoard::FullUpdate() const {
  v1::BacklogUpdate update = NewUpdate();
  for (const auto& [id, subscription] : subscriptions_) AddRow(*subscription, update);
  return update;
}

void BacklogBoard::AddRow(const stored::Resource& subscription, v1::BacklogUpdate& update) const {
  v1::SubscriptionBacklog& out = *update.add_changed();
  out.set_subscription(NameOf(subscription));
  out.set_topic(subscription.subscription().topic());

  out.set_detached(subscription.subscription().detached());
  const std::string& dead_letter_topic =
      subscription.subscription().dead_letter_policy().dead_letter_topic();
  if (!topics_.contains(dead_letter_topic)) out.set_missing_dead_letter_topic(dead_letter_topic);

  v1::RegionBacklog sum;
  std::array<int64_t, kFigures> all{};
  absl::Time oldest = absl::InfiniteFuture();
  for (const uint32_t shard : subscription.placement().shards()) {
    const ShardFigures& figures = shards_.at(shard);
    const auto found = figures.backlogs.find(CursorId{subscription.id()});
    // Part of a backlog would pass for all of it.
    if (!figures.vouched_at || found == figures.backlogs.end()) return;
    const Backlog& part = found->second;
    sum.set_messages(sum.messages() + part.unacked.messages);
    sum.set_bytes(sum.bytes() + part.unacked.bytes);
    std::ranges::transform(all, part.figures, all.begin(), std::plus());
    if (part.unacked.messages > 0) oldest = std::min(oldest, *part.oldest);
  }
  sum.set_region(region_);
  SetFigures(all, sum);
  if (sum.messages() > 0) *sum.mutable_oldest_publish_time() = ToProto(oldest);
  *out.add_regions() = std::move(sum);
}

void BacklogBoard::MarkChanged(CursorId subscription) {
  for (auto& [watcher, unsent] : watchers_) unsent.changed.insert(subscription);
  FlushSoon();
}

void BacklogBoard::MarkAllChanged() {
  if (watchers_.empty()) return;
  for (const auto& [id, subscription] : subscriptions_) MarkChanged(id);
}

void BacklogBoard::FlushSoon() {
  if (watchers_.empty() || std::exchange(flush_posted_, true)) return;
  loop_.Post([this] {
    flush_posted_ = false;
    Flush();
  });
}

void BacklogBoard::Flush() {
  ExpireFigures();
  const absl::Duration now = loop_.Uptime();
  for (auto& [watcher, unsent] : watchers_) {
    const bool has_news = !unsent.changed.empty() || !unsent.removed.empty();
    if (unsent.sending || (!has_news && now - unsent.last_sent < kBeat)) continue;
    v1::BacklogUpdate update = NewUpdate();
    for (const CursorId id : unsent.changed) AddRow(*subscriptions_.at(id), update);
    for (const std::string& name : unsent.removed) update.add_removed(name);
    unsent = {};
    unsent.last_sent = now;
    watcher->Send(update);
  }
}

void BacklogBoard::Beat() {
  Flush();
  if (loop_.Uptime() - last_report_at_ > kOutOfTouch) {
    for (auto& [watcher, unsent] : std::exchange(watchers_, {})) {
      watcher->Close(absl::UnavailableError("this broker can reach no leader; try another"));
    }
  }
  beating_ = !watchers_.empty();
  if (beating_) loop_.PostAfter(kBeat, [this] { Beat(); });
}

}  // namespace tidings
