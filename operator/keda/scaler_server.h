#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "common/host_port.h"
#include "operator/backlog/backlog_table.h"

namespace tidings {

// Serves KEDA's external scaler protocol from memory, until it is destroyed. Thread-safe.
class ScalerServer {
 public:
  static absl::StatusOr<std::unique_ptr<ScalerServer>> Start(const HostPort& address,
                                                             const BacklogTable& backlogs);
  virtual ~ScalerServer() = default;

  virtual uint16_t port() const = 0;

  // Pushes to the open streams. Call it after every update of the table, empty ones too.
  virtual void OnBacklogUpdate(const BacklogChanges& changes) = 0;
};

}  // namespace tidings
