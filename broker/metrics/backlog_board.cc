#include "broker/metrics/backlog_board.h"

#include <algorithm>

#include "common/proto_time.h"

namespace tidings {
namespace {

// A watcher that has had nothing for one beat gets an empty update at the next.
constexpr absl::Duration kBeat = absl::Milliseconds(100);

}  // namespace

void BacklogBoard::Read(absl::AnyInvocable<void(v1::BacklogUpdate)> reply) {
  loop_.Post([this, reply = std::move(reply)]() mutable { reply(FullUpdate()); });
}

void BacklogBoard::Watch(std::shared_ptr<BacklogWatcher> watcher) {
  loop_.Post([this, watcher = std::move(watcher)] {
    if (!closed_.ok()) return watcher->Close(closed_);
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

void BacklogBoard::OnBacklog(CursorId subscription, uint32_t partition,
                             const std::optional<Backlog>& backlog) {
  loop_.Post([this, subscription, partition, backlog] {
    auto& partitions = rows_[subscription].partitions;
    if (partition >= partitions.size()) partitions.resize(partition + 1);
    partitions[partition] = backlog;
    MarkChanged(subscription);
  });
}

void BacklogBoard::OnPut(const ResourcePtr& resource) {
  if (!resource->has_subscription()) return;
  loop_.Post([this, resource] {
    Row& row = rows_[CursorId{resource->id()}];
    row.subscription = resource;
    row.partitions.resize(resource->placement().shards_size());
    for (auto& [watcher, unsent] : watchers_) unsent.removed.erase(NameOf(*resource));
    MarkChanged(CursorId{resource->id()});
  });
}

void BacklogBoard::OnRemoved(const ResourcePtr& resource) {
  if (!resource->has_subscription()) return;
  loop_.Post([this, resource] {
    rows_.erase(CursorId{resource->id()});
    for (auto& [watcher, unsent] : watchers_) {
      unsent.changed.erase(CursorId{resource->id()});
      unsent.removed.insert(NameOf(*resource));
    }
    FlushSoon();
  });
}

v1::BacklogUpdate BacklogBoard::NewUpdate() const {
  v1::BacklogUpdate update;
  *update.mutable_time() = ToProto(loop_.Now());
  return update;
}

v1::BacklogUpdate BacklogBoard::FullUpdate() const {
  v1::BacklogUpdate update = NewUpdate();
  for (const auto& [id, row] : rows_) AddRow(row, update);
  return update;
}

void BacklogBoard::AddRow(const Row& row, v1::BacklogUpdate& update) const {
  if (!row.subscription) return;
  v1::SubscriptionBacklog& out = *update.add_changed();
  out.set_subscription(NameOf(*row.subscription));
  out.set_topic(row.subscription->subscription().topic());

  v1::RegionBacklog sum;
  absl::Time oldest = absl::InfiniteFuture();
  for (const std::optional<Backlog>& part : row.partitions) {
    if (!part) return;  // Part of a backlog would pass for all of it.
    sum.set_messages(sum.messages() + part->unacked.messages);
    sum.set_bytes(sum.bytes() + part->unacked.bytes);
    oldest = std::min(oldest, part->oldest.value_or(oldest));
  }
  sum.set_region(region_);
  if (sum.messages() > 0) *sum.mutable_oldest_publish_time() = ToProto(oldest);
  *out.add_regions() = std::move(sum);
}

void BacklogBoard::MarkChanged(CursorId subscription) {
  for (auto& [watcher, unsent] : watchers_) unsent.changed.insert(subscription);
  FlushSoon();
}

void BacklogBoard::FlushSoon() {
  if (watchers_.empty() || std::exchange(flush_posted_, true)) return;
  loop_.Post([this] {
    flush_posted_ = false;
    Flush();
  });
}

void BacklogBoard::Flush() {
  const absl::Duration now = loop_.Uptime();
  for (auto& [watcher, unsent] : watchers_) {
    const bool has_news = !unsent.changed.empty() || !unsent.removed.empty();
    if (unsent.sending || (!has_news && now - unsent.last_sent < kBeat)) continue;
    v1::BacklogUpdate update = NewUpdate();
    for (const CursorId id : unsent.changed) AddRow(rows_.at(id), update);
    for (const std::string& name : unsent.removed) update.add_removed(name);
    unsent = {};
    unsent.last_sent = now;
    watcher->Send(update);
  }
}

void BacklogBoard::Beat() {
  Flush();
  beating_ = !watchers_.empty();
  if (beating_) loop_.PostAfter(kBeat, [this] { Beat(); });
}

}  // namespace tidings
