#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/host_port.h"

namespace tidings {

// Accepts connections, on a thread of its own, and tells their protocol by their first bytes.
class Listener {
 public:
  // Takes over a non-blocking socket, from which `first_bytes` have been read. It must not block.
  using Server = std::function<void(int socket, absl::string_view first_bytes)>;

  struct Servers {
    Server http2;
    Server http1;  // Gets all that is not HTTP/2.
  };

  static absl::StatusOr<std::unique_ptr<Listener>> Start(const HostPort& address, Servers servers);
  virtual ~Listener() = default;

  virtual uint16_t port() const = 0;
};

}  // namespace tidings
