#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/tcp/name_lookup.h"

namespace tidings {

// The addresses of endpoints' hosts, with one lookup at a time for each. libcurl's own resolver
// would start a thread for each new connection, and wait for it when a request times out.
// Not thread-safe.
class HostNames {
 public:
  using Clock = std::chrono::steady_clock;

  // `on_found` is called on a lookup's thread, and has to get its arguments to Learn.
  using OnFound = std::function<void(const std::string& host, IpAddresses)>;
  HostNames(Resolver resolver, OnFound on_found)
      : resolver_(std::move(resolver)), on_found_(std::move(on_found)) {}

  // Null if the answer has to be waited for. One that is a little old is given while it is renewed.
  const IpAddresses* Find(const std::string& host, Clock::time_point now);
  void Learn(const std::string& host, IpAddresses found, Clock::time_point now);

  // Forgets the answers that are too old to be given.
  void Sweep(Clock::time_point now);

 private:
  struct Host {
    std::optional<IpAddresses> answer;
    Clock::time_point renew_at;
    Clock::time_point expires_at;
    std::unique_ptr<NameLookup> lookup;
  };

  const Resolver resolver_;
  const OnFound on_found_;
  std::map<std::string, Host> hosts_;
};

}  // namespace tidings
