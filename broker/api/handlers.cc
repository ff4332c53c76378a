#include "broker/api/handlers.h"

namespace tidings {

Api ApiOf(Node& node) {
  Api api;
  api.unary.merge(LookupHandlers(node.directory()));
  api.unary.merge(ChangeHandlers(node));
  api.unary.merge(MessageHandlers(node));
  api.streaming = {
      {"google.pubsub.v1.Subscriber/StreamingPull",
       std::bind_front(ServeStreamingPull, std::ref(node))},
      {"tidings.v1.Admin/WatchBacklog", std::bind_front(ServeWatchBacklog, std::ref(node))},
  };
  return api;
}

}  // namespace tidings
