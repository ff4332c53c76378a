#include "common/backlog_gauges.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "common/metric_family.h"
#include "common/proto_time.h"

namespace tidings {
namespace {

std::string ProjectId(absl::string_view name) {
  name = absl::StripPrefix(name, "projects/");
  return std::string(name.substr(0, name.find('/')));
}

// A name without a slash, as a deleted topic has, is its own id.
std::string ShortId(const std::string& name) { return name.substr(name.rfind('/') + 1); }

prometheus::MetricFamily Gauge(absl::string_view name, std::string help) {
  return NewFamily(absl::StrCat("pubsub_subscription_", name), std::move(help));
}

absl::Duration OldestAge(const v1::RegionBacklog& backlog, absl::Time now) {
  if (!backlog.has_oldest_publish_time()) return absl::ZeroDuration();
  return std::max(now - FromProto(backlog.oldest_publish_time()), absl::ZeroDuration());
}

}  // namespace

std::vector<prometheus::MetricFamily> BacklogGauges(
    const std::vector<v1::SubscriptionBacklog>& backlogs, absl::Time now) {
  std::vector gauges{
      Gauge("num_unacked_messages_by_region", "Unacknowledged messages, leased ones included."),
      Gauge("unacked_bytes_by_region", "Encoded size of the unacknowledged messages, in bytes."),
      Gauge("oldest_unacked_message_age_by_region",
            "Age of the oldest unacknowledged message in seconds, or 0 if there is none.")};
  prometheus::MetricFamily& messages = gauges[0];
  prometheus::MetricFamily& bytes = gauges[1];
  prometheus::MetricFamily& age = gauges[2];

  for (const v1::SubscriptionBacklog& backlog : backlogs) {
    for (const v1::RegionBacklog& region : backlog.regions()) {
      const MetricLabels labels{{"project_id", ProjectId(backlog.subscription())},
                                {"topic_id", ShortId(backlog.topic())},
                                {"subscription_id", ShortId(backlog.subscription())},
                                {"region", region.region()}};
      AddSeries(messages, labels, static_cast<double>(region.messages()));
      AddSeries(bytes, labels, static_cast<double>(region.bytes()));
      AddSeries(age, labels, absl::ToDoubleSeconds(OldestAge(region, now)));
    }
  }
  return gauges;
}

}  // namespace tidings
