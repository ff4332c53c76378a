#include "operator/backlog/backlog_table.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/backlog_gauges.h"
#include "common/proto_time.h"
#include "common/quote.h"

namespace tidings {
namespace {

constexpr absl::Duration kStaleAfter = absl::Seconds(1);

prometheus::MetricFamily FeedGauge(bool up) {
  prometheus::MetricFamily gauge{
      .name = "tidings_operator_backlog_feed_up",
      .help = "1 while the broker's backlog figures are under a second old, else 0.",
      .type = prometheus::MetricType::Gauge,
      .metric = {}};
  gauge.metric.emplace_back().gauge.value = up ? 1 : 0;
  return gauge;
}

bool SameBacklog(const v1::RegionBacklog& a, const v1::RegionBacklog& b) {
  return a.messages() == b.messages() && a.bytes() == b.bytes() &&
         FromProto(a.oldest_publish_time()) == FromProto(b.oldest_publish_time());
}

void AddDisturbed(const v1::SubscriptionBacklog& before, const v1::SubscriptionBacklog& after,
                  std::vector<std::string>& disturbed) {
  const std::string& missing = after.missing_dead_letter_topic();
  const bool missing_changed = before.missing_dead_letter_topic() != missing;
  if (missing_changed && !missing.empty()) disturbed.push_back(missing);
  if (missing_changed || before.topic() != after.topic() || before.detached() != after.detached()) {
    disturbed.push_back(after.subscription());
  }
}

}  // namespace

BacklogChanges BacklogTable::Apply(const v1::BacklogUpdate& update, absl::Time now) {
  const std::lock_guard lock(mutex_);
  BacklogChanges changes;
  changes.first = last_update_ == absl::InfinitePast();
  last_update_ = now;
  broker_clock_offset_ = FromProto(update.time()) - now;
  for (const v1::SubscriptionBacklog& backlog : update.changed()) {
    const auto [entry, added] = subscriptions_.try_emplace(backlog.subscription());
    v1::SubscriptionBacklog& known = entry->second;
    if (added) known.set_topic(backlog.topic());
    if (added || !absl::c_equal(known.regions(), backlog.regions(), SameBacklog)) {
      changes.changed.push_back(entry->first);
    }
    AddDisturbed(known, backlog, changes.disturbed);
    known = backlog;
  }
  for (const std::string& subscription : update.removed()) {
    subscriptions_.erase(subscription);
    changes.disturbed.push_back(subscription);
  }
  return changes;
}

void BacklogTable::Clear() {
  const std::lock_guard lock(mutex_);
  subscriptions_.clear();
  last_update_ = absl::InfinitePast();
}

absl::StatusOr<Backlog> BacklogTable::Find(const std::string& subscription, absl::Time now) const {
  const std::lock_guard lock(mutex_);
  const auto found = subscriptions_.find(subscription);
  if (IsCurrent(now) && found == subscriptions_.end()) {
    return absl::NotFoundError(absl::StrCat("the broker has no ", Quote(subscription)));
  }
  if (!IsCurrent(now) || found->second.regions().empty()) {
    return absl::UnavailableError(
        absl::StrCat("the broker is not reporting the backlog of ", Quote(subscription)));
  }
  Backlog total;
  for (const v1::RegionBacklog& region : found->second.regions()) {
    total.messages += region.messages();
    total.bytes += region.bytes();
    if (!region.has_oldest_publish_time()) continue;
    const absl::Duration age = now + broker_clock_offset_ - FromProto(region.oldest_publish_time());
    total.oldest_age = std::max(total.oldest_age, age);
  }
  return total;
}

std::vector<prometheus::MetricFamily> BacklogTable::Gauges(absl::Time now) const {
  std::unique_lock lock(mutex_);
  if (!IsCurrent(now)) return {FeedGauge(false)};
  std::vector<v1::SubscriptionBacklog> backlogs;
  backlogs.reserve(subscriptions_.size());
  for (const auto& [name, backlog] : subscriptions_) backlogs.push_back(backlog);
  const absl::Time broker_now = now + broker_clock_offset_;
  lock.unlock();

  std::vector<prometheus::MetricFamily> gauges = BacklogGauges(backlogs, broker_now);
  gauges.push_back(FeedGauge(true));
  return gauges;
}

bool BacklogTable::IsCurrent(absl::Time now) const { return now - last_update_ <= kStaleAfter; }

}  // namespace tidings
