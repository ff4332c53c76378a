#include "cli/files/input.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

constexpr size_t kReadBytes = 64 << 10;
constexpr absl::Duration kStopCheck = absl::Milliseconds(50);

absl::Status CannotRead(const std::string& name) {
  const char* cause = std::strerror(errno);
  return absl::InvalidArgumentError(absl::StrCat("cannot read ", name, ": ", cause));
}

}  // namespace

absl::StatusOr<Input> Input::Open(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int fd = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return CannotRead(name);
  return Input(fd, name);
}

Input::Input(Input&& other) noexcept
    : fd_(std::exchange(other.fd_, -1)), name_(std::move(other.name_)) {}

Input::~Input() {
  if (fd_ >= 0) close(fd_);
}

bool Input::WaitUntilReady(absl::Duration timeout) const {
  pollfd input{fd_, POLLIN, 0};
  return poll(&input, 1, static_cast<int>(absl::ToInt64Milliseconds(timeout))) > 0;
}

absl::StatusOr<bool> Input::ReadSome(std::string& buffer) {
  char bytes[kReadBytes];
  const ssize_t count = read(fd_, bytes, sizeof bytes);
  if (count < 0 && errno != EINTR && errno != EAGAIN) return CannotRead(name_);
  if (count > 0) buffer.append(bytes, count);
  return count != 0;
}

absl::StatusOr<std::string> Input::ReadAll(size_t max_bytes, absl::string_view limit,
                                           const std::stop_token& stop) {
  std::string content;
  for (bool more = true; more;) {
    if (stop.stop_requested()) return absl::CancelledError();
    if (!WaitUntilReady(kStopCheck)) continue;
    ASSIGN_OR_RETURN(more, ReadSome(content));
    if (content.size() > max_bytes) {
      return absl::InvalidArgumentError(absl::StrCat(name_, " is larger than ", limit));
    }
  }
  return content;
}

}  // namespace tidings::cli
