#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "operator/kube/cluster_config.h"
#include "operator/kube/credentials.h"
#include "operator/kube/http_transport.h"
#include "operator/kube/json.h"

namespace tidings::kube {

// The Kubernetes API, by path. Each call blocks, has a deadline, obeys Retry-After, and is tried
// once more with fresh credentials after a 401. Thread-safe.
//
// Errors keep the server's message. 404 is NOT_FOUND, a Conflict is ABORTED, a resourceVersion or
// continue token that can no longer be used is OUT_OF_RANGE, and no answer is UNAVAILABLE, in which
// case a write may have happened.
class Client {
 public:
  // `stop` ends every call, running or future, with CANCELLED.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(const ClusterConfig& config,
                                                         const std::stop_token& stop);
  Client(const ClusterConfig& config, std::unique_ptr<HttpTransport> transport,
         const std::stop_token& stop);

  // The same connections and credentials, for calls that have to outlast this client's stop.
  Client WithStop(std::stop_token stop) const;

  absl::StatusOr<Json> Get(const std::string& path, const Query& query = {});
  absl::StatusOr<Json> Create(const std::string& path, const Json& object);

  // Fails with ABORTED unless the object still has `resource_version`.
  absl::StatusOr<Json> MergePatch(const std::string& path, const std::string& resource_version,
                                  Json patch);

  // Every page, as one list object with `items` and `metadata.resourceVersion`.
  absl::StatusOr<Json> List(const std::string& path, Query query = {});

  // Passes on each event after `resource_version`, bookmarks too, until the server ends the watch.
  using EventHandler = std::function<void(const std::string& type, const Json& object)>;
  absl::Status Watch(const std::string& path, const std::string& resource_version,
                     const EventHandler& on_event);

  const std::stop_token& stop() const { return stop_; }

 private:
  absl::StatusOr<std::string> Send(const HttpRequest& request);
  absl::StatusOr<Json> SendForObject(const HttpRequest& request);

  std::shared_ptr<HttpTransport> transport_;
  std::shared_ptr<Credentials> credentials_;
  std::stop_token stop_;
};

}  // namespace tidings::kube
