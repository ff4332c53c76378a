#pragma once

#include <string>
#include <utility>
#include <vector>

#include "prometheus/metric_family.h"

namespace tidings {

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

inline prometheus::MetricFamily NewFamily(
    std::string name, std::string help,
    prometheus::MetricType type = prometheus::MetricType::Gauge) {
  return {.name = std::move(name), .help = std::move(help), .type = type, .metric = {}};
}

// For a gauge or a counter.
inline void AddSeries(prometheus::MetricFamily& family, const MetricLabels& labels, double value) {
  prometheus::ClientMetric& series = family.metric.emplace_back();
  series.label = labels;
  series.gauge.value = series.counter.value = value;
}

}  // namespace tidings
