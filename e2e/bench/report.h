#pragma once

#include <string>

#include "e2e/bench/measure.h"

// The results as Markdown tables: one for throughput, and one for workloads that have a rate.

namespace tidings::bench {

std::string TableHead(const Workload& workload);
std::string TableRow(const Workload& workload, const Measurement& measurement);

}  // namespace tidings::bench
