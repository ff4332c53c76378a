#pragma once

#include <string>
#include <vector>

#include "tidings/v1/admin.pb.h"

// What `status` reports as wrong, each as a sentence with its way out.

namespace tidings::cli {

std::vector<std::string> ClusterProblems(const v1::Cluster& cluster);
std::vector<std::string> SubscriptionProblems(const v1::SubscriptionBacklog& backlog);

}  // namespace tidings::cli
