#include "cli/terminal/pipe.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/time/time.h"

namespace tidings::cli {
namespace {

// No event says that a pipe is empty, so it is looked at, less and less often.
constexpr absl::Duration kFirstPause = absl::Microseconds(50);
constexpr absl::Duration kLongestPause = absl::Milliseconds(20);

// What a reader takes after this wait is delivered again.
constexpr absl::Duration kWaitAfterStop = absl::Milliseconds(500);

size_t UnreadBytes(int fd) {
  int bytes = 0;
  return ioctl(fd, FIONREAD, &bytes) == 0 ? bytes : 0;
}

// With no events asked for, only the reader's leaving is reported.
bool ReaderLeavesWithin(int fd, absl::Duration time) {
  pollfd pipe{fd, 0, 0};
  const timespec timeout = absl::ToTimespec(time);
  return ppoll(&pipe, 1, &timeout, nullptr) > 0;
}

}  // namespace

size_t AwaitPipeReader(int fd, const std::stop_token& stop) {
  struct stat about = {};
  if (fstat(fd, &about) != 0 || !S_ISFIFO(about.st_mode)) return 0;
  absl::Duration since_stop;
  for (absl::Duration pause = kFirstPause; UnreadBytes(fd) > 0;
       pause = std::min(2 * pause, kLongestPause)) {
    if (since_stop >= kWaitAfterStop || ReaderLeavesWithin(fd, pause)) return UnreadBytes(fd);
    if (stop.stop_requested()) since_stop += pause;
  }
  return 0;
}

}  // namespace tidings::cli
