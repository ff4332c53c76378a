#include "broker/push_setup.h"

#include <algorithm>

#include "broker/curl/curl_client.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

AddressGuard GuardOf(const Flags& flags) {
  AddressGuard guard(flags.push_allow, flags.push_deny);
  const auto close = [&guard, local = LocalAddresses()](const HostPort& peer) {
    if (const auto ip = IpAddress::Parse(peer.host)) guard.ClosePeerPort(*ip, peer.port, local);
  };
  if (flags.peer_listen) close(*flags.peer_listen);
  // A peer that goes by name drops the connection itself, as HTTP cannot begin with its greeting.
  for (const std::string& peer : flags.peers) {
    if (const absl::StatusOr<HostPort> address = HostPort::Parse(peer); address.ok())
      close(*address);
  }
  return guard;
}

}  // namespace

absl::StatusOr<PushSetup> SetUpPush(const Flags& flags) {
  PushSetup setup;
  PushLimits& limits = setup.limits;
  limits.max_window = flags.push_max_window;
  limits.requests = std::min(std::max(limits.requests, 3 * limits.max_window), ClaimConnections());
  ASSIGN_OR_RETURN(setup.http,
                   StartCurlClient({GuardOf(flags), flags.push_ca_file, limits.requests}));
  return setup;
}

}  // namespace tidings
