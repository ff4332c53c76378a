#include "broker/curl/ip_address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"

namespace tidings {
namespace {

constexpr std::array<uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

IpAddress Masked(IpAddress address, int bits) {
  for (uint8_t& byte : address.bytes) {
    byte &= 0xff00 >> std::clamp(bits, 0, 8);
    bits -= 8;
  }
  return address;
}

}  // namespace

std::optional<IpAddress> IpAddress::Parse(absl::string_view text) {
  const std::string terminated(text);
  IpAddress address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) != 1) return std::nullopt;
  return OfIpv4(address.bytes.data());
}

std::optional<IpAddress> IpAddress::Of(const sockaddr& address) {
  if (address.sa_family == AF_INET) {
    return OfIpv4(
        reinterpret_cast<const uint8_t*>(&reinterpret_cast<const sockaddr_in&>(address).sin_addr));
  }
  if (address.sa_family != AF_INET6) return std::nullopt;
  return IpAddress{std::to_array(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr.s6_addr)};
}

IpAddress IpAddress::OfIpv4(const uint8_t* four_bytes) {
  IpAddress address;
  std::copy_n(four_bytes, 4, std::ranges::copy(kMappedPrefix, address.bytes.begin()).out);
  return address;
}

bool IpAddress::is_ipv4() const {
  return std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), bytes.begin());
}

std::string IpAddress::ToString() const {
  char text[INET6_ADDRSTRLEN];
  return is_ipv4() ? inet_ntop(AF_INET, &bytes[kMappedPrefix.size()], text, sizeof text)
                   : inet_ntop(AF_INET6, bytes.data(), text, sizeof text);
}

absl::StatusOr<IpRange> IpRange::Parse(absl::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> first = IpAddress::Parse(text.substr(0, slash));
  const int most = absl::StrContains(text, ':') ? 128 : 32;
  int length = most;
  const auto read_length = [&](absl::string_view digits) {
    return std::ranges::all_of(digits, absl::ascii_isdigit) && absl::SimpleAtoi(digits, &length) &&
           length <= most;
  };
  if (!first || (slash != text.npos && !read_length(text.substr(slash + 1)))) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(text), " is not a range of addresses; write it like 10.0.0.0/8 or fd00::/8"));
  }
  const int bits = length + 128 - most;
  if (const IpAddress start = Masked(*first, bits); start != *first) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(text), " has bits set past its prefix; that range starts at ", start.ToString()));
  }
  return IpRange{*first, bits};
}

bool IpRange::Holds(const IpAddress& address) const {
  return address.is_ipv4() == first.is_ipv4() && Masked(address, bits) == first;
}

std::vector<IpAddress> LocalAddresses() {
  std::vector<IpAddress> addresses;
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return addresses;
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    if (const auto address = IpAddress::Of(*entry->ifa_addr)) addresses.push_back(*address);
  }
  freeifaddrs(interfaces);
  return addresses;
}

}  // namespace tidings
