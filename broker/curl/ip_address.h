#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tidings {

// An IPv4 address is held in its IPv4-mapped form, so the two spellings are equal.
struct IpAddress {
  static std::optional<IpAddress> Parse(absl::string_view text);
  static std::optional<IpAddress> Of(const sockaddr& address);
  static IpAddress OfIpv4(const uint8_t* four_bytes);

  bool is_ipv4() const;
  std::string ToString() const;
  bool operator==(const IpAddress&) const = default;

  std::array<uint8_t, 16> bytes{};
};

struct IpRange {
  // Takes 10.0.0.0/8, fd00::/8, or one address.
  static absl::StatusOr<IpRange> Parse(absl::string_view text);

  // An IPv6 range holds no IPv4 address, not even ::/0.
  bool Holds(const IpAddress& address) const;

  IpAddress first;
  int bits = 128;  // Of the 128, for IPv4 too.
};

// The addresses of this machine's interfaces.
std::vector<IpAddress> LocalAddresses();

}  // namespace tidings
