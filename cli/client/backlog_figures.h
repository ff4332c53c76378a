#pragma once

#include <optional>
#include <string>

#include "absl/time/time.h"
#include "tidings/v1/admin.pb.h"

namespace tidings::cli {

// A subscription's regions as one, or nullopt if its backlog is unknown.
std::optional<v1::RegionBacklog> SumRegions(const v1::SubscriptionBacklog& backlog);

// The age of the oldest message for a table, or "" if there is none. `now` is the broker's time.
std::string FormatOldest(const v1::RegionBacklog& backlog, absl::Time now);

}  // namespace tidings::cli
