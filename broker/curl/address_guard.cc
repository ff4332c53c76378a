#include "broker/curl/address_guard.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"

namespace tidings {
namespace {

constexpr const char* kLinkLocal[] = {"169.254.0.0/16", "fe80::/10"};

// Where clouds serve a machine's credentials and settings.
constexpr const char* kMetadata[] = {
    "169.254.169.254",     // Most of them
    "169.254.170.2",       // AWS, for containers
    "169.254.170.23",      // AWS, for pods
    "fd00:ec2::/32",       // AWS
    "fd20:ce::254",        // Google
    "168.63.129.16",       // Azure
    "100.100.100.200",     // Alibaba
    "192.0.0.192",         // Oracle
    "fd00:c1::a9fe:a9fe",  // Oracle
    "fd00:a9fe:a9fe::1",   // Akamai
    "fd00:42::42",         // Scaleway
};

IpRange Range(const char* text) { return IpRange::Parse(text).value(); }
IpAddress Address(const char* text) { return IpAddress::Parse(text).value(); }

bool IsUnspecified(const IpAddress& address) {
  return address == IpAddress() || address == Address("0.0.0.0");
}

// A connection to the unspecified address goes to loopback.
IpAddress Destination(const IpAddress& address) {
  if (!IsUnspecified(address)) return address;
  return Address(address.is_ipv4() ? "127.0.0.1" : "::1");
}

// The IPv4 address that a gateway would take this one for.
std::optional<IpAddress> Embedded(const IpAddress& address) {
  const auto in = [&](const char* range) { return Range(range).Holds(address); };
  if (in("2002::/16")) return IpAddress::OfIpv4(&address.bytes[2]);
  if (in("64:ff9b::/96") || in("64:ff9b:1::/48") || (in("::/96") && !in("::1"))) {
    return IpAddress::OfIpv4(&address.bytes[12]);
  }
  return std::nullopt;
}

}  // namespace

AddressGuard::AddressGuard(const std::vector<IpRange>& allowed,
                           const std::vector<IpRange>& denied) {
  for (const IpRange& range : denied) rules_.push_back({range, "is in a range of --push-deny"});
  for (const IpRange& range : allowed) rules_.push_back({range, nullptr});
  for (const char* range : kMetadata) {
    rules_.push_back({Range(range), "is a cloud's metadata address, and not in --push-allow"});
  }
  for (const char* range : kLinkLocal) {
    rules_.push_back({Range(range), "is link-local, and not in --push-allow"});
  }
  std::ranges::stable_sort(rules_, std::greater(),
                           [](const Rule& rule) { return rule.range.bits; });
}

void AddressGuard::ClosePeerPort(const IpAddress& address, uint16_t port,
                                 const std::vector<IpAddress>& local) {
  if (!IsUnspecified(address)) return peer_ports_.push_back({{address}, port});
  peer_ports_.push_back({Range("127.0.0.0/8"), port});
  peer_ports_.push_back({Range("::1"), port});
  for (const IpAddress& own : local) peer_ports_.push_back({{own}, port});
}

absl::Status AddressGuard::Check(const IpAddress& address, uint16_t port) const {
  const IpAddress destination = Destination(address);
  const char* refusal = RefusalOf(destination, port);
  if (const std::optional<IpAddress> inner = Embedded(destination); inner && refusal == nullptr) {
    refusal = RefusalOf(*inner, port);
  }
  if (refusal == nullptr) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the address ", address.ToString(), " ", refusal));
}

const char* AddressGuard::RefusalOf(const IpAddress& address, uint16_t port) const {
  for (const PeerPort& peer : peer_ports_) {
    if (peer.port == port && peer.range.Holds(address)) return "has a broker's peer port there";
  }
  const auto rule =
      std::ranges::find_if(rules_, [&](const Rule& any) { return any.range.Holds(address); });
  return rule == rules_.end() ? nullptr : rule->refusal;
}

}  // namespace tidings
