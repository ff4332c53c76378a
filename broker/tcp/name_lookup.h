#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tidings {

using IpAddresses = absl::StatusOr<std::vector<std::string>>;

// Finds the IP addresses of a host name. May block.
using Resolver = std::function<IpAddresses(const std::string& host)>;

IpAddresses ResolveWithSystem(const std::string& host);

// Runs a resolver on a thread of its own. Asio's has one thread for all names, where a slow one
// would hold up the others.
class NameLookup {
 public:
  // `done` is called on that thread, and must not block.
  NameLookup(Resolver resolver, std::string host, std::function<void(IpAddresses)> done);

  // Does not wait for the resolver. `done` is not called after this.
  ~NameLookup();

 private:
  struct Shared;
  const std::shared_ptr<Shared> shared_;
};

}  // namespace tidings
