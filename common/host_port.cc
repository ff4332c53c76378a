#include "common/host_port.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/quote.h"

namespace tidings {
namespace {

template <typename Address>
std::optional<Address> ParseAddress(int family, const std::string& host) {
  Address address{};
  if (absl::StrContains(host, '\0') || inet_pton(family, host.c_str(), &address) != 1) return {};
  return address;
}

std::optional<std::string> ParseHost(absl::string_view text) {
  if (text.empty()) return "0.0.0.0";
  if (text == "localhost") return "127.0.0.1";
  const bool bracketed = absl::StartsWith(text, "[") && absl::ConsumeSuffix(&text, "]");
  std::string host(text.substr(bracketed ? 1 : 0));
  const bool valid = bracketed ? ParseAddress<in6_addr>(AF_INET6, host).has_value()
                               : ParseAddress<in_addr>(AF_INET, host).has_value();
  if (!valid) return {};
  return host;
}

std::optional<uint16_t> ParsePort(absl::string_view text) {
  uint32_t port = 0;
  if (!std::all_of(text.begin(), text.end(), absl::ascii_isdigit) ||
      !absl::SimpleAtoi(text, &port) || port > std::numeric_limits<uint16_t>::max()) {
    return {};
  }
  return static_cast<uint16_t>(port);
}

}  // namespace

absl::StatusOr<HostPort> HostPort::Parse(absl::string_view text) {
  if (const size_t colon = text.rfind(':'); colon != absl::string_view::npos) {
    const std::optional<std::string> host = ParseHost(text.substr(0, colon));
    const std::optional<uint16_t> port = ParsePort(text.substr(colon + 1));
    if (host && port) return HostPort{*host, *port};
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text),
                   " is not an IP address with a port from 0 to 65535; write it like "
                   "127.0.0.1:8085, [::1]:8085, localhost:8085, or :8085 for every address"));
}

bool HostPort::IsLoopback() const {
  if (const auto v4 = ParseAddress<in_addr>(AF_INET, host)) {
    return ntohl(v4->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  const auto v6 = ParseAddress<in6_addr>(AF_INET6, host);
  return v6 && IN6_IS_ADDR_LOOPBACK(&*v6);
}

std::string HostPort::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

}  // namespace tidings
