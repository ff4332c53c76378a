#pragma once

#include <string>

#include "e2e/bench/measure.h"

// The results as Markdown tables: one for throughput, one for workloads that have a rate, and one
// for features.

namespace tidings::bench {

std::string TableHead(const Workload& workload);
std::string TableRow(const Workload& workload, const Measurement& measurement);

std::string FeatureTableHead(const Workload& workload);
std::string FeatureTableRow(const std::string& title, const Measurement& feature,
                            const Measurement& plain);

}  // namespace tidings::bench
