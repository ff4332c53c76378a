#include "broker/api/handlers.h"

namespace tidings {

absl::Status GetCluster(Node& node, const v1::GetClusterRequest& /*request*/, Call& call) {
  call.Finish(node.Describe().SerializeAsString());
  return absl::OkStatus();
}

absl::Status Resize(Node& node, const v1::ResizeRequest& request, Call& call) {
  if (request.brokers() < 1 || request.brokers() > kMaxNodes) {
    return absl::InvalidArgumentError(
        absl::StrCat("brokers is ", request.brokers(), "; it must be from 1 to ", kMaxNodes));
  }
  node.Resize(request.brokers(), [&node, &call](const absl::Status& status) {
    status.ok() ? call.Finish(node.Describe().SerializeAsString()) : call.Finish(status);
  });
  return absl::OkStatus();
}

}  // namespace tidings
