#pragma once

#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tidings::cli {

// A file or a pipe that is being read. Its errors are INVALID_ARGUMENT and name it.
class Input {
 public:
  // The path "-" is standard input.
  static absl::StatusOr<Input> Open(const std::string& path);

  Input(Input&& other) noexcept;
  ~Input();

  const std::string& name() const { return name_; }

  // True once a read would not block.
  bool WaitUntilReady(absl::Duration timeout) const;

  // Appends what one read gives. False at the end.
  absl::StatusOr<bool> ReadSome(std::string& buffer);

  // `limit` completes "NAME is larger than ", for input of more than `max_bytes`.
  absl::StatusOr<std::string> ReadAll(size_t max_bytes, absl::string_view limit,
                                      const std::stop_token& stop);

 private:
  Input(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  int fd_;
  std::string name_;
};

}  // namespace tidings::cli
