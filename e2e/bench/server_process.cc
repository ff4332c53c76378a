#include "e2e/bench/server_process.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <re2/re2.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <sstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/check.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::bench {
namespace {

constexpr char kOutputFile[] = "output.log";
constexpr std::chrono::seconds kStartTimeout(30);
constexpr std::chrono::milliseconds kPollInterval(5);

std::string ReadFile(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

absl::StatusOr<std::string> MakeFolderOnDisk(const std::filesystem::path& parent) {
  struct statfs file_system {};
  if (statfs(parent.c_str(), &file_system) == 0 && file_system.f_type == TMPFS_MAGIC) {
    return absl::FailedPreconditionError(absl::StrCat(
        Quote(parent.string()), " is in memory, where a sync is free; give --dir a real disk"));
  }
  std::string folder = parent / "tidings-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return absl::ErrnoToStatus(errno,
                               absl::StrCat("cannot make a folder in ", Quote(parent.string())));
  }
  return folder;
}

// Runs between fork and exec, where it may not allocate.
[[noreturn]] void BecomeServer(const char* folder, char* const* argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (chdir(folder) == 0) {
    const int output = open(kOutputFile, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv(argv[0], argv);
  }
  std::perror(argv[0]);
  _exit(EXIT_FAILURE);
}

// Leaves the child to be reaped later, so that its id cannot pass to another process.
bool HasExited(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ServerProcess>> ServerProcess::Start(
    std::vector<std::string> command, const std::filesystem::path& parent) {
  ASSIGN_OR_RETURN(const std::string folder, MakeFolderOnDisk(parent));
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  const pid_t pid = fork();
  CHECK(pid >= 0);
  if (pid == 0) BecomeServer(folder.c_str(), argv.data());
  return std::unique_ptr<ServerProcess>(new ServerProcess(folder, pid));
}

ServerProcess::~ServerProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<std::string> ServerProcess::AwaitOutput(const std::string& pattern) const {
  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  std::string group;
  while (!RE2::PartialMatch(Output(), pattern, &group)) {
    if (HasExited(pid_) || std::chrono::steady_clock::now() > deadline) {
      return absl::UnavailableError("the broker did not start");
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  return group;
}

std::string ServerProcess::Output() const { return ReadFile(folder_ / kOutputFile); }

absl::StatusOr<int64_t> ServerProcess::PeakMemoryBytes() const {
  int64_t kibibytes = 0;
  if (!RE2::PartialMatch(ReadFile(absl::StrCat("/proc/", pid_, "/status")), R"(VmHWM:\s*(\d+))",
                         &kibibytes)) {
    return absl::UnavailableError("cannot read the broker's peak memory");
  }
  return kibibytes << 10;
}

absl::StatusOr<std::chrono::nanoseconds> CpuTime(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    return absl::UnavailableError(absl::StrCat("cannot read the CPU time of process ", pid));
  }
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace tidings::bench
