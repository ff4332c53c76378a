#include "cli/terminal/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/terminal/escape.h"
#include "cli/terminal/pipe.h"

namespace tidings::cli {
namespace {

constexpr int kStopCheckMs = 50;
constexpr char kHome[] = "\x1b[H";
constexpr char kClearLineRest[] = "\x1b[K";
constexpr char kClearScreenRest[] = "\x1b[J";

std::mutex screen_mutex;
bool transient_shown = false;  // Guarded by screen_mutex.

bool IsFile(int fd) {
  struct stat about = {};
  return fstat(fd, &about) == 0 && S_ISREG(about.st_mode);
}

absl::Status OutputError() {
  if (errno == EPIPE || errno == ECONNRESET) return absl::CancelledError();
  return absl::InternalError(absl::StrCat("cannot write the output: ", std::strerror(errno)));
}

// Leaves in `text` what was not written. A pipe that polls as writable takes PIPE_BUF bytes without
// blocking, so a reader that has stalled cannot keep `stop` from being seen.
absl::Status Write(int fd, absl::string_view& text, const std::stop_token& stop) {
  const size_t step = IsFile(fd) ? text.size() : PIPE_BUF;
  while (!text.empty()) {
    pollfd output{fd, POLLOUT, 0};
    if (poll(&output, 1, kStopCheckMs) <= 0) {
      if (stop.stop_requested()) return absl::CancelledError();
      continue;
    }
    const ssize_t written = write(fd, text.data(), std::min(step, text.size()));
    if (written < 0 && errno != EINTR && errno != EAGAIN) return OutputError();
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return absl::OkStatus();
}

void WriteAside(absl::string_view text) { Write(STDERR_FILENO, text, {}).IgnoreError(); }

void RemoveTransient() {
  if (std::exchange(transient_shown, false)) WriteAside(absl::StrCat("\r", kClearLineRest));
}

absl::Status WriteOutput(absl::string_view& text, const std::stop_token& stop) {
  if (!OutputIsTerminal()) return Write(STDOUT_FILENO, text, stop);
  const std::lock_guard lock(screen_mutex);
  RemoveTransient();
  return Write(STDOUT_FILENO, text, stop);
}

struct Written {
  size_t WholeRecords() const { return std::ranges::upper_bound(ends, bytes) - ends.begin(); }

  std::vector<size_t> ends;  // Of each record, written or not.
  size_t bytes = 0;
  absl::Status status;
};

Written WriteRecords(const std::vector<std::string>& records, const std::stop_token& stop) {
  Written written;
  std::string text;
  for (const std::string& record : records) {
    text += OutputIsTerminal() ? EscapeControls(record, "\n\t") : record;
    written.ends.push_back(text.size());
  }
  absl::string_view rest = text;
  written.status = WriteOutput(rest, stop);
  written.bytes = text.size() - rest.size();
  return written;
}

winsize TerminalSize(int fd) {
  winsize size = {};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) {
    return {.ws_row = 24, .ws_col = 120, .ws_xpixel = 0, .ws_ypixel = 0};
  }
  return size;
}

// One column stays free, since a full line makes some terminals start another.
std::string FitLine(absl::string_view line, const winsize& size) {
  std::string shown = EscapeControls(line).substr(0, size.ws_col - 1);
  shown.resize(ValidUtf8Length(shown));
  return shown;
}

}  // namespace

bool OutputIsTerminal() {
  static const bool kIsTerminal = isatty(STDOUT_FILENO) == 1;
  return kIsTerminal;
}

bool NotesGoToTerminal() {
  static const bool kIsTerminal = isatty(STDERR_FILENO) == 1;
  return kIsTerminal;
}

absl::Status Print(absl::string_view text) { return PrintRecords({std::string(text)}, {}).status; }

Printed PrintRecords(const std::vector<std::string>& records, const std::stop_token& stop) {
  const Written written = WriteRecords(records, stop);
  return {written.WholeRecords(), written.status};
}

Printed HandOverRecords(const std::vector<std::string>& records, const std::stop_token& stop) {
  Written written = WriteRecords(records, stop);
  if (IsFile(STDOUT_FILENO) && fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL) {
    return {0, OutputError()};
  }
  if (const size_t unread = AwaitPipeReader(STDOUT_FILENO, stop); unread > 0) {
    written.bytes -= std::min(unread, written.bytes);
    written.status.Update(absl::CancelledError());
  }
  return {written.WholeRecords(), written.status};
}

absl::Status PrintScreen(absl::string_view text) {
  const winsize size = TerminalSize(STDOUT_FILENO);
  std::string screen = kHome;
  int rows = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (++rows == size.ws_row) break;
    absl::StrAppend(&screen, FitLine(line, size), kClearLineRest, "\n");
  }
  screen += kClearScreenRest;
  absl::string_view rest = screen;
  return WriteOutput(rest, {});
}

void Note(absl::string_view text) {
  const std::lock_guard lock(screen_mutex);
  RemoveTransient();
  WriteAside(absl::StrCat("tidings: ", EscapeControls(text), "\n"));
}

void ShowTransient(absl::string_view text) {
  if (!NotesGoToTerminal()) return;
  const std::lock_guard lock(screen_mutex);
  RemoveTransient();
  WriteAside(FitLine(text, TerminalSize(STDERR_FILENO)));
  transient_shown = !text.empty();
}

}  // namespace tidings::cli
