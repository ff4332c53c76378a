#include "broker/api/handlers.h"

#include "broker/api/deadline.h"
#include "broker/api/forwarding.h"

namespace tidings {

Api ApiOf(Node& node) {
  Api api;
  CatalogCalls& catalog = node.catalog_calls();
  Handlers changes = ChangeHandlers(node);
  changes["tidings.v1.Admin/Resize"] = OnNode(node, Resize);
  api.unary.merge(AtCatalogLeader(catalog, std::move(changes)));
  api.unary.merge(AfterCatchingUp(catalog, LookupHandlers(node.directory())));
  api.unary.merge(CatchingUpIfStale(catalog, MessageHandlers(node)));
  api.unary = AnsweringInTime(node.catalog().group().executor(), node.view(), std::move(api.unary));
  api.unary["tidings.v1.Admin/GetCluster"] = OnNode(node, GetCluster);
  api.streaming = {
      {"google.pubsub.v1.Subscriber/StreamingPull",
       std::bind_front(ServeStreamingPull, std::ref(node))},
      {"tidings.v1.Admin/WatchBacklog", std::bind_front(ServeWatchBacklog, std::ref(node))},
  };
  return api;
}

}  // namespace tidings
