#pragma once

#include <functional>
#include <string>

#include "operator/kube/client.h"
#include "operator/kube/json.h"

namespace tidings::kube {

struct CollectionHandlers {
  // A whole list, as an array. What it lacks has been deleted.
  std::function<void(const Json& objects)> replace;
  std::function<void(const Json& object)> put;
  std::function<void(const Json& object)> erase;
};

// Reports the collection at `path` and then its changes, through broken connections and expired
// versions, until the client is stopped. Blocks, and calls the handlers on this thread.
void ListAndWatch(Client& client, const std::string& path, const CollectionHandlers& handlers);

}  // namespace tidings::kube
