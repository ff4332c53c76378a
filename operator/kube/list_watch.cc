#include "operator/kube/list_watch.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/log.h"
#include "common/status_macros.h"
#include "operator/loop/backoff.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

// A watch that ends sooner than this, and empty, has failed.
constexpr absl::Duration kShortestWatch = absl::Seconds(1);

// Whoever installs a missing CRD is waiting to see it work.
constexpr absl::Duration kMissingKindDelay = absl::Seconds(2);

// Lists if `version` is empty, then watches once. Keeps `version` at the last one seen.
absl::Status Follow(Client& client, const std::string& path, const CollectionHandlers& handlers,
                    std::string& version, Backoff& backoff) {
  if (version.empty()) {
    ASSIGN_OR_RETURN(const Json list, client.List(path));
    handlers.replace(At(list, "items"));
    version = StringAt(list, "metadata.resourceVersion");
  }
  const absl::Time start = MonotonicNow();
  bool heard = false;
  absl::Status end = client.Watch(path, version, [&](const std::string& type, const Json& object) {
    if (type == "ADDED" || type == "MODIFIED") handlers.put(object);
    if (type == "DELETED") handlers.erase(object);
    version = StringAt(object, "metadata.resourceVersion");
    heard = true;
  });
  if (heard || (end.ok() && MonotonicNow() - start >= kShortestWatch)) {
    backoff.Reset();
  } else if (end.ok()) {
    return absl::UnavailableError("the watch ended at once");
  }
  return end;
}

}  // namespace

void ListAndWatch(Client& client, const std::string& path, const CollectionHandlers& handlers) {
  Backoff backoff(absl::Milliseconds(800), absl::Seconds(30));
  std::string version;
  for (;;) {
    const absl::Status end = Follow(client, path, handlers, version, backoff);
    if (client.stop().stop_requested()) return;
    if (end.ok()) continue;

    absl::Duration delay = backoff.Next();
    if (absl::IsNotFound(end)) {
      LogWarning("waiting for a CRD to be installed", {{"path", path}});
      version.clear();
      delay = std::min(delay, kMissingKindDelay);
    } else if (absl::IsOutOfRange(end)) {
      LogInfo("listing again", {{"path", path}, {"cause", end.message()}});
      version.clear();
    } else {
      LogWarning("cannot watch", {{"path", path}, {"error", end.message()}});
    }
    SleepFor(delay, client.stop());
  }
}

}  // namespace tidings::kube
