#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "broker/curl/address_guard.h"
#include "broker/push/http_client.h"
#include "broker/tcp/name_lookup.h"

namespace tidings {

struct CurlOptions {
  AddressGuard guard;
  std::string ca_file{};  // Authorities to trust besides the system's.
  // Idle ones included. It has to be at least the number of requests that can be open.
  int64_t max_connections = 0;
  Resolver resolver = ResolveWithSystem;
};

// Makes requests with libcurl, on a thread of its own. Destroying it drops those that are open.
absl::StatusOr<std::unique_ptr<HttpClient>> StartCurlClient(CurlOptions options);

// Raises the process's limit on open files as far as it may, and gives the part that pushes can
// use.
int64_t ClaimConnections();

}  // namespace tidings
