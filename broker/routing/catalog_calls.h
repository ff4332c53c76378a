#pragma once

#include <functional>
#include <string>

#include "broker/catalog/catalog.h"
#include "broker/peers/links.h"

namespace tidings {

// Reaches the catalog's leader, on this broker or another, and waits out a change of leader.
// Replies come on any thread. Thread-safe.
class CatalogCalls {
 public:
  // Carries out an API method at the leader. It replies with the encoded response.
  using Server = std::function<void(const wire::ApiCall&, Reply<std::string>)>;

  CatalogCalls(RaftGroup& group, const Directory& directory, Links& links, const ClusterView& view);

  // Call it before the network starts.
  void SetServer(Server server) { server_ = std::move(server); }
  void Forward(wire::ApiCall call, Reply<std::string> reply);

  // Waits until this broker's directory has every change that was confirmed before this call.
  void CatchUp(Done done);

  // For a resource that its shard does not have: NOT_FOUND, or UNAVAILABLE if the name now belongs
  // to another, which this broker had not heard of.
  void ExplainMissing(ResourcePtr resource, Done done);

  // The same UNAVAILABLE, and otherwise OK.
  void CheckNotRemade(ResourcePtr resource, Done done);

 private:
  void ServeIndex(Reply<Parcel> reply);
  void ServeCall(wire::ApiCall call, Reply<Parcel> reply);

  RaftGroup& group_;
  const Directory& directory_;
  Links& links_;
  const ClusterView& view_;
  Server server_;
};

}  // namespace tidings
