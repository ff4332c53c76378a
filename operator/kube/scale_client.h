#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "operator/kube/client.h"
#include "operator/kube/object_reference.h"

namespace tidings::kube {

// A workload's scale subresource, as it was read.
struct Scale {
  std::string path;
  std::string resource_version;
  int32_t replicas = 0;
  std::string pod_selector;
};

// Scales anything that has a scale subresource. Thread-safe.
class ScaleClient {
 public:
  explicit ScaleClient(Client& client) : client_(client) {}

  // NOT_FOUND if the workload or its kind is missing, or the kind cannot be scaled.
  absl::StatusOr<Scale> Get(const ObjectReference& workload);

  // ABORTED if the workload has changed since `scale` was read.
  absl::Status Set(const Scale& scale, int32_t replicas);

 private:
  absl::StatusOr<std::string> FindPlural(const ObjectReference& workload);

  Client& client_;

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::string> plurals_;  // By apiVersion and kind.
};

}  // namespace tidings::kube
