#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tidings::bench {

// A broker under test: a child process that works in a new folder on a real disk. Destroying this
// kills the process and deletes the folder.
class ServerProcess {
 public:
  // Runs `command`, whose first word is an absolute path, in a new folder under `parent`.
  static absl::StatusOr<std::unique_ptr<ServerProcess>> Start(std::vector<std::string> command,
                                                              const std::filesystem::path& parent);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess();

  // Waits until the process has printed a match for `pattern`, and returns its first group.
  absl::StatusOr<std::string> AwaitOutput(const std::string& pattern) const;

  // All that the process has printed.
  std::string Output() const;

  pid_t pid() const { return pid_; }

  // The most resident memory so far. The page cache is not part of it.
  absl::StatusOr<int64_t> PeakMemoryBytes() const;

 private:
  ServerProcess(std::filesystem::path folder, pid_t pid) : folder_(std::move(folder)), pid_(pid) {}

  const std::filesystem::path folder_;
  const pid_t pid_;
};

using ServerProcesses = std::vector<std::unique_ptr<ServerProcess>>;

// The time that all threads of a process have spent on a CPU, in the kernel too.
absl::StatusOr<std::chrono::nanoseconds> CpuTime(pid_t pid);

}  // namespace tidings::bench
