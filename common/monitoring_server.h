#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "common/host_port.h"

namespace tidings {

// Serves /metrics, /healthz and /readyz on a thread of its own, until it is destroyed.
class MonitoringServer {
 public:
  // Called on the server's thread.
  struct Handlers {
    std::function<std::vector<prometheus::MetricFamily>()> collect;
    std::function<bool()> ready;
  };

  static absl::StatusOr<std::unique_ptr<MonitoringServer>> Start(const HostPort& address,
                                                                 Handlers handlers);
  virtual ~MonitoringServer() = default;

  virtual uint16_t port() const = 0;
};

}  // namespace tidings
