#pragma once

#include <string>

#include "broker/cluster/cluster_view.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// A cluster's or a member's id, as users see it.
std::string IdText(uint64_t id);

// These two are as admin.proto describes them.
uint32_t NeededBrokers(const ClusterView& view);
v1::Cluster DescribeCluster(const ClusterView& view, uint64_t cluster_id);

}  // namespace tidings
