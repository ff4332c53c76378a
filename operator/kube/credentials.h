#pragma once

#include <mutex>
#include <stop_token>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "operator/kube/cluster_config.h"
#include "operator/kube/http_transport.h"

namespace tidings::kube {

// Keeps an Identity current: files are read again each minute, and a plugin is run again when its
// answer expires. Thread-safe.
class Credentials {
 public:
  Credentials(ClusterConfig config, std::stop_token stop)
      : config_(std::move(config)), stop_(std::move(stop)) {}

  // `now` is the wall clock.
  absl::StatusOr<Identity> Get(absl::Time now);

  // Makes the next Get start afresh, as it should after a 401.
  void Invalidate();

 private:
  absl::Status ReadFiles(absl::Time now);
  absl::Status RunPlugin();

  const ClusterConfig config_;
  const std::stop_token stop_;

  std::mutex mutex_;
  Identity identity_;
  absl::Time expiry_ = absl::InfinitePast();
};

}  // namespace tidings::kube
