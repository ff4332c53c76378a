#pragma once

#include <cstddef>
#include <stop_token>

namespace tidings::cli {

// Waits until the reader has emptied the pipe `fd`, or has left, or a moment after `stop`. Returns
// the bytes that are still unread, which is 0 for anything but a pipe.
size_t AwaitPipeReader(int fd, const std::stop_token& stop);

}  // namespace tidings::cli
