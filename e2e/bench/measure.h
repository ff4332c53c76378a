#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "e2e/bench/driver.h"
#include "e2e/bench/ledger.h"
#include "e2e/bench/server_process.h"

namespace tidings::bench {

using Seconds = std::chrono::duration<double>;

struct Workload {
  int brokers = 1;
  size_t message_bytes = 0;
  size_t batch = 1;      // Messages in a request.
  size_t in_flight = 0;  // The most messages that may be sent and not yet finished.

  // Messages a second, sent on a fixed schedule to measure latency. With 0 they are sent as fast as
  // `in_flight` allows, to measure throughput.
  size_t rate = 0;
};

struct Latency {
  Seconds p50{};
  Seconds p99{};
};

struct Measurement {
  double messages_per_second = 0;
  std::array<Latency, kStageCount> latency{};  // Only for a workload with a rate.
  double server_cores = 0;                     // Of all servers together.
  double driver_cores = 0;
  int64_t server_peak_bytes = 0;  // Of the one that took most.
  uint64_t redelivered = 0;
  uint64_t messages = 0;  // All of the run's, with those of the warm-up.
};

using DriverFactory = std::function<absl::StatusOr<std::unique_ptr<Driver>>(Ledger&)>;

// Warms up for a fifth of `duration`, measures for `duration`, then waits for every message to be
// finished. Gives up once `interrupted` is set.
absl::StatusOr<Measurement> Measure(const Workload& workload, Seconds duration,
                                    const ServerProcesses& servers,
                                    const DriverFactory& start_driver,
                                    const std::atomic<bool>& interrupted);

// Times a driver from its start until it has finished the `messages` that an earlier run published.
absl::StatusOr<Measurement> MeasureDrain(const Workload& workload, uint64_t messages,
                                         const ServerProcesses& servers,
                                         const DriverFactory& start_driver);

}  // namespace tidings::bench
