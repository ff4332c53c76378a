#pragma once

#include "broker/api/api.h"
#include "broker/node/node.h"

namespace tidings {

// The accessor of the field in which a request names its resource.
template <typename Request>
using NameField = const std::string& (Request::*)() const;

template <typename Request>
Handler OnNode(Node& node, absl::Status (*handle)(Node&, Request, Call&)) {
  return Parsing<std::remove_cvref_t<Request>>(std::bind_front(handle, std::ref(node)));
}

// Get and List, of topics, subscriptions and snapshots.
Handlers LookupHandlers(const Directory& directory);

// Create, Update and Delete of those, and Seek.
Handlers ChangeHandlers(Node& node);

// Publish, Pull, Acknowledge, ModifyAckDeadline and Peek.
Handlers MessageHandlers(Node& node);

absl::Status Peek(Node& node, const v1::PeekRequest& request, Call& call);
absl::Status GetCluster(Node& node, const v1::GetClusterRequest& request, Call& call);
absl::Status Resize(Node& node, const v1::ResizeRequest& request, Call& call);

std::shared_ptr<StreamHandler> ServeStreamingPull(Node& node, std::shared_ptr<Stream> stream);
std::shared_ptr<StreamHandler> ServeWatchBacklog(Node& node, std::shared_ptr<Stream> stream);

// All of the above.
Api ApiOf(Node& node);

}  // namespace tidings
