#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings::cli {

// Cuts bytes into lines as they arrive. A line ends with LF or CRLF, or with the input. A UTF-8
// byte-order mark before the first is dropped, and all other bytes are kept.
class LineSplitter {
 public:
  explicit LineSplitter(size_t max_line_bytes) : max_line_bytes_(max_line_bytes) {}

  // Where more input is to be appended, once Next has run out.
  std::string& buffer() { return buffer_; }
  void EndInput() { ended_ = true; }

  // The next whole line, which lasts until the next call. Refuses a line that is too long as soon
  // as that shows, and UTF-16, whose lines would be cut in mid-character.
  absl::StatusOr<std::optional<absl::string_view>> Next();

  // Of the last line returned, from 1.
  int64_t line_number() const { return line_number_; }

 private:
  const size_t max_line_bytes_;
  std::string buffer_;
  size_t start_ = 0;     // Of the next line.
  size_t searched_ = 0;  // No LF lies from start_ to here.
  bool ended_ = false;
  int64_t line_number_ = 0;
};

}  // namespace tidings::cli
