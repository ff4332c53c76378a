#include "broker/push/push_metrics.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "broker/push/verdict.h"
#include "common/metric_family.h"

namespace tidings {
namespace {

using enum HttpOutcome::Kind;
using prometheus::MetricFamily;
using prometheus::MetricType;

std::string ResponseClass(const HttpOutcome& outcome) {
  if (VerdictOn(outcome) == Verdict::kAcked) return "ack";
  if (outcome.kind == kTimedOut) return "deadline_exceeded";
  if (outcome.kind != kAnswered) return "unreachable";
  if (outcome.status / 100 == 4) return "remote_server_4xx";
  return outcome.status / 100 == 5 ? "remote_server_5xx" : "invalid";
}

std::string ResponseCode(const HttpOutcome& outcome) {
  switch (outcome.kind) {
    case kAnswered:
      break;
    case kTimedOut:
      return "timeout";
    case kBroken:
      return "connection_lost";
    case kUnreachable:
      return "no_connection";
    case kUntrusted:
      return "untrusted_certificate";
    case kForbidden:
      return "address_refused";
  }
  return absl::StrCat(outcome.status);
}

prometheus::ClientMetric::Histogram HistogramOf(const PushStats::Latencies& latencies) {
  prometheus::ClientMetric::Histogram histogram;
  histogram.sample_sum = latencies.sum_micros;
  for (size_t i = 0; i < latencies.counts.size(); ++i) {
    histogram.sample_count += latencies.counts[i];
    auto& bucket = histogram.bucket.emplace_back();
    bucket.cumulative_count = histogram.sample_count;
    bucket.upper_bound =
        i < PushStats::kBucketMicros.size() ? PushStats::kBucketMicros[i] : INFINITY;
  }
  return histogram;
}

}  // namespace

void PushStats::Count(const HttpOutcome& outcome, absl::Duration latency) {
  const double micros = absl::ToDoubleMicroseconds(latency);
  Latencies& latencies = by_outcome[{outcome.kind, outcome.status}];
  ++latencies.counts[std::ranges::lower_bound(kBucketMicros, micros) - kBucketMicros.begin()];
  latencies.sum_micros += micros;
}

std::vector<MetricFamily> PushMetrics(const std::vector<PushStats>& all) {
  MetricFamily counts = NewFamily("pubsub_subscription_push_request_count",
                                  "Push requests that this broker has made.", MetricType::Counter);
  MetricFamily latencies = NewFamily("pubsub_subscription_push_request_latencies",
                                     "How long they took, in microseconds.", MetricType::Histogram);
  MetricFamily open =
      NewFamily("tidings_subscription_push_open_requests", "Push requests that are open.");
  MetricFamily window =
      NewFamily("tidings_subscription_push_window", "Push requests that may be open.");
  MetricFamily pause = NewFamily("tidings_subscription_push_pause_seconds",
                                 "What is left of the pause after a failed push.");
  for (const PushStats& stats : all) {
    const std::vector<std::string> name = absl::StrSplit(stats.subscription, '/');
    const MetricLabels labels{{"project_id", name.at(1)}, {"subscription_id", name.back()}};
    for (const auto& [key, seen] : stats.by_outcome) {
      const HttpOutcome outcome{key.first, key.second};
      prometheus::ClientMetric& series = latencies.metric.emplace_back();
      series.label = labels;
      series.label.push_back({"delivery_type", "push"});
      series.label.push_back({"response_code", ResponseCode(outcome)});
      series.histogram = HistogramOf(seen);
      AddSeries(counts, series.label, static_cast<double>(series.histogram.sample_count));
      counts.metric.back().label.push_back({"response_class", ResponseClass(outcome)});
    }
    if (!stats.gauges) continue;
    AddSeries(open, labels, static_cast<double>(stats.gauges->open_requests));
    AddSeries(window, labels, static_cast<double>(stats.gauges->window));
    AddSeries(pause, labels, absl::ToDoubleSeconds(stats.gauges->pause));
  }
  return {std::move(counts), std::move(latencies), std::move(open), std::move(window),
          std::move(pause)};
}

}  // namespace tidings
