#pragma once

#include <stop_token>

namespace tidings::cli {

// Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that a command can clean up. A second
// signal ends the process, and so do five seconds. With `when_output_closes`, the reader of
// standard output leaving counts as SIGPIPE, even while nothing is being written.
// Call it once, before any thread starts.
std::stop_token WatchForInterrupts(bool when_output_closes);

// The exit code of a command that was cut short: 128 plus the signal's number.
int InterruptedExitCode();

}  // namespace tidings::cli
