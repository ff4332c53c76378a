#include "broker/curl/host_names.h"

namespace tidings {
namespace {

using namespace std::chrono_literals;

// Short, because a headless Service's name follows its pods, and is missing while it has none.
constexpr auto kRenewAfter = 5s;
constexpr auto kAddressLifetime = 30s;
constexpr auto kFailureLifetime = 500ms;

}  // namespace

const IpAddresses* HostNames::Find(const std::string& host, Clock::time_point now) {
  Host& known = hosts_[host];
  const bool usable = known.answer && now < known.expires_at;
  if (!known.lookup && (!usable || now >= known.renew_at)) {
    known.lookup = std::make_unique<NameLookup>(resolver_, host, std::bind_front(on_found_, host));
  }
  return usable ? &*known.answer : nullptr;
}

void HostNames::Learn(const std::string& host, IpAddresses found, Clock::time_point now) {
  Host& known = hosts_[host];
  known.lookup.reset();
  known.renew_at = now + kRenewAfter;
  // One lost query should not stop the pushes to an endpoint that works.
  if (!found.ok() && known.answer && known.answer->ok() && now < known.expires_at) return;
  known.expires_at = found.ok() ? now + kAddressLifetime : now + kFailureLifetime;
  known.answer = std::move(found);
}

void HostNames::Sweep(Clock::time_point now) {
  std::erase_if(hosts_, [now](const auto& entry) {
    return !entry.second.lookup && now >= entry.second.expires_at;
  });
}

}  // namespace tidings
