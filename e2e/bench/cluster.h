#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "e2e/bench/server_process.h"

namespace tidings::bench {

// Tidings brokers on loopback, each in a zone of its own. Destroying this kills them.
class Cluster {
 public:
  // Starts `size` brokers with their folders under `parent`, and waits until every replica and
  // leader is in its place. Call it once.
  absl::Status Start(const std::filesystem::path& program, int size,
                     const std::filesystem::path& parent);

  const ServerProcesses& processes() const { return processes_; }

  // HOST:PORT of each broker's API.
  const std::vector<std::string>& addresses() const { return addresses_; }

 private:
  ServerProcesses processes_;
  std::vector<std::string> addresses_;
};

}  // namespace tidings::bench
