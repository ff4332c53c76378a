#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

// An address to listen on.
struct HostPort {
  std::string host;  // An IP address, without brackets.
  uint16_t port = 0;

  // Takes 127.0.0.1:8085, [::1]:8085, localhost:8085, or :8085 for every address.
  // Port 0 asks for any free port.
  static absl::StatusOr<HostPort> Parse(absl::string_view text);

  bool IsLoopback() const;
  std::string ToString() const;
};

}  // namespace tidings
