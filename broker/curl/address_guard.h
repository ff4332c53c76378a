#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "broker/curl/ip_address.h"

namespace tidings {

// Decides where pushes may connect. Of the ranges that hold an address the narrowest decides, so
// allowing 0.0.0.0/0 does not open a metadata service. Of equal ones `denied` comes first, then
// `allowed`, then the built-in ones. An address in none is allowed.
class AddressGuard {
 public:
  AddressGuard(const std::vector<IpRange>& allowed, const std::vector<IpRange>& denied);

  // Refuses the port of a listener on `address`, whatever is allowed. If that is the unspecified
  // address, it stands for loopback and all of `local`.
  void ClosePeerPort(const IpAddress& address, uint16_t port, const std::vector<IpAddress>& local);

  // PERMISSION_DENIED says why not.
  absl::Status Check(const IpAddress& address, uint16_t port) const;

 private:
  struct Rule {
    IpRange range;
    const char* refusal;  // Null if it allows.
  };
  struct PeerPort {
    IpRange range;
    uint16_t port;
  };

  const char* RefusalOf(const IpAddress& address, uint16_t port) const;

  std::vector<Rule> rules_;  // The first that holds an address decides.
  std::vector<PeerPort> peer_ports_;
};

}  // namespace tidings
