#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "operator/manifest/resource.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// The broker's API, for any kind of resource. Calls block, and return the broker's own status.
// While it cannot be reached they fail at once with UNAVAILABLE. Thread-safe.
class BrokerClient {
 public:
  // `stop` ends every call, running or future, with CANCELLED.
  BrokerClient(const std::string& address, std::stop_token stop);
  ~BrokerClient();

  absl::StatusOr<Resource> Get(Kind kind, const std::string& name);

  // `parent` is the full name of a subscription's topic, or of a snapshot's subscription.
  absl::StatusOr<Resource> Create(const Resource& resource, const std::string& parent);

  absl::StatusOr<Resource> Update(const Resource& resource, const std::vector<std::string>& fields);
  absl::Status Delete(Kind kind, const std::string& name);

  // False if the request's id had been used.
  absl::StatusOr<bool> Seek(const v1::SeekRequest& request);

  // Returns when the stream ends.
  absl::Status WatchBacklog(const std::function<void(const v1::BacklogUpdate&)>& on_update);

  const std::stop_token& stop() const { return stop_; }

 private:
  struct Stubs;

  const std::stop_token stop_;
  const std::unique_ptr<Stubs> stubs_;
};

}  // namespace tidings
