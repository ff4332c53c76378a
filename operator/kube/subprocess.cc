#include "operator/kube/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/loop/clock.h"

namespace tidings::kube {
namespace {

constexpr size_t kMaxOutputBytes = 1 << 20;
constexpr int kPollMilliseconds = 20;

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& added) {
  std::vector<std::string> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    if (!added.contains(std::string(*each, std::strcspn(*each, "=")))) variables.push_back(*each);
  }
  for (const auto& [name, value] : added) variables.push_back(absl::StrCat(name, "=", value));
  return variables;
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string>& argv, std::vector<std::string> env,
                            int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // The child would otherwise inherit our blocked stop signals.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0].c_str(), &files, &attributes,
                                 NullTerminated(argv).data(), NullTerminated(env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot run ", Quote(argv[0]), ": ", std::strerror(error)));
}

// Waits briefly for output, and returns whether there was any.
bool ReadSome(int descriptor, std::string& output) {
  pollfd readable{.fd = descriptor, .events = POLLIN, .revents = 0};
  if (poll(&readable, 1, kPollMilliseconds) <= 0) return false;
  std::array<char, 4096> buffer;
  const ssize_t size = read(descriptor, buffer.data(), buffer.size());
  if (size > 0) output.append(buffer.data(), size);
  return size > 0;
}

}  // namespace

absl::StatusOr<std::string> CaptureOutput(std::vector<std::string> argv,
                                          const std::map<std::string, std::string>& env,
                                          absl::Duration timeout, const std::stop_token& stop) {
  std::array<int, 2> pipe;
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "pipe");
  const absl::Cleanup close_pipe = [&] {
    for (const int end : pipe) close(end);
  };
  ASSIGN_OR_RETURN(const pid_t child, Spawn(argv, EnvironmentWith(env), pipe[1]));

  const absl::Time deadline = MonotonicNow() + timeout;
  std::string output;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    ReadSome(pipe[0], output);
    if (stop.stop_requested() || MonotonicNow() > deadline || output.size() > kMaxOutputBytes) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return absl::DeadlineExceededError(absl::StrCat(Quote(argv[0]), " did not finish"));
    }
  }
  while (output.size() <= kMaxOutputBytes && ReadSome(pipe[0], output)) {
  }
  if (status != 0) return absl::UnknownError(absl::StrCat(Quote(argv[0]), " failed"));
  return output;
}

}  // namespace tidings::kube
