#include "common/backlog_gauges.h"

#include <algorithm>
#include <string>
#include <utility>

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

absl::Duration OldestAge(const v1::RegionBacklog& backlog, absl::Time now) {
  if (!backlog.has_oldest_publish_time()) return absl::ZeroDuration();
  return std::max(now - FromProto(backlog.oldest_publish_time()), absl::ZeroDuration());
}

MetricLabels With(MetricLabels labels, std::string name, std::string value) {
  labels.push_back({std::move(name), std::move(value)});
  return labels;
}

// A figure that Google also has goes by Google's name.
class Families {
 public:
  void Add(const v1::SubscriptionBacklog& backlog, const v1::RegionBacklog& region,
           absl::Time now) {
    const MetricLabels labels{{"project_id", ProjectId(backlog.subscription())},
                              {"topic_id", ShortId(backlog.topic())},
                              {"subscription_id", ShortId(backlog.subscription())},
                              {"region", region.region()}};
    AddSeries(messages_, labels, region.messages());
    AddSeries(bytes_, labels, region.bytes());
    AddSeries(age_, labels, absl::ToDoubleSeconds(OldestAge(region, now)));
    AddSeries(retained_, labels, region.retained_acked_messages());
    AddSeries(leased_, labels, region.leased_messages());
    AddSeries(delayed_, labels, region.delayed_messages());
    AddSeries(topic_missing_, labels, backlog.missing_dead_letter_topic().empty() ? 0 : 1);

    const v1::MessageTotals& totals = region.totals();
    AddSeries(received_, labels, totals.received());
    AddSeries(acked_, With(labels, "delivery_type", "subscriber"), totals.acked());
    AddSeries(acked_, With(labels, "delivery_type", "filter"), totals.filtered());
    AddSeries(dead_lettered_, With(labels, "response_code", "success"), totals.dead_lettered());
    AddSeries(expired_, labels, totals.expired());
  }

  std::vector<prometheus::MetricFamily> Take() && {
    std::vector<prometheus::MetricFamily> all;
    for (prometheus::MetricFamily* family :
         {&messages_, &bytes_, &age_, &retained_, &leased_, &delayed_, &topic_missing_, &received_,
          &acked_, &dead_lettered_, &expired_}) {
      all.push_back(std::move(*family));
    }
    return all;
  }

 private:
  static constexpr prometheus::MetricType kCounter = prometheus::MetricType::Counter;

  prometheus::MetricFamily messages_ =
      NewFamily("pubsub_subscription_num_unacked_messages_by_region",
                "Unacknowledged messages, leased ones included.");
  prometheus::MetricFamily bytes_ =
      NewFamily("pubsub_subscription_unacked_bytes_by_region",
                "Encoded size of the unacknowledged messages, in bytes.");
  prometheus::MetricFamily age_ =
      NewFamily("pubsub_subscription_oldest_unacked_message_age_by_region",
                "Age of the oldest unacknowledged message in seconds, or 0 if there is none.");
  prometheus::MetricFamily retained_ =
      NewFamily("pubsub_subscription_num_retained_acked_messages_by_region",
                "Acknowledged messages that retain_acked_messages keeps.");
  prometheus::MetricFamily leased_ = NewFamily("tidings_subscription_leased_messages",
                                               "Unacknowledged messages that subscribers hold.");
  prometheus::MetricFamily delayed_ =
      NewFamily("tidings_subscription_delayed_messages",
                "Unacknowledged messages that wait out a retry delay.");
  prometheus::MetricFamily topic_missing_ =
      NewFamily("tidings_subscription_dead_letter_topic_missing",
                "1 while the dead-letter topic does not exist, else 0.");
  prometheus::MetricFamily received_ =
      NewFamily("tidings_subscription_received_messages_total",
                "Published messages that joined the backlog.", kCounter);
  prometheus::MetricFamily acked_ =
      NewFamily("pubsub_subscription_ack_message_count",
                "Messages that a subscriber acknowledged, or the filter left out.", kCounter);
  prometheus::MetricFamily dead_lettered_ =
      NewFamily("pubsub_subscription_dead_letter_message_count",
                "Messages that were moved to the dead-letter topic.", kCounter);
  prometheus::MetricFamily expired_ =
      NewFamily("tidings_subscription_expired_messages_total",
                "Messages that outlived their retention unacknowledged, and are lost.", kCounter);
};

}  // namespace

std::vector<prometheus::MetricFamily> BacklogGauges(
    const std::vector<v1::SubscriptionBacklog>& backlogs, absl::Time now) {
  Families families;
  for (const v1::SubscriptionBacklog& backlog : backlogs) {
    for (const v1::RegionBacklog& region : backlog.regions()) families.Add(backlog, region, now);
  }
  return std::move(families).Take();
}

}  // namespace tidings
