#include "broker/rules/push_rules.h"

#include <arpa/inet.h>

#include <cstddef>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/supported_fields.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "re2/re2.h"

namespace tidings {
namespace {

constexpr char kPushVersionAttribute[] = "x-goog-version";
constexpr size_t kMaxEndpointBytes = 2048;
constexpr int kMaxPort = 65535;

// Narrower than URLs at large, so that no two parsers can disagree about the host.
bool IsHttpUrl(const std::string& text) {
  static const RE2& kUrl =
      *new RE2(R"((?:[hH][tT][tT][pP][sS]?)://(?:[\w-]+(?:\.[\w-]+)*\.?|\[([[:xdigit:]:.]+)\]))"
               R"((?::(\d{1,5}))?(?:[/?#][!-\[\]-~]*)?)");
  std::string ipv6;
  std::string port;
  if (!RE2::FullMatch(text, kUrl, &ipv6, &port)) return false;
  in6_addr address{};
  if (!ipv6.empty() && inet_pton(AF_INET6, ipv6.c_str(), &address) != 1) return false;
  int number = 0;
  return port.empty() || (absl::SimpleAtoi(port, &number) && number >= 1 && number <= kMaxPort);
}

// The errors leave the URL out: it may hold a password or a token, and the operator logs them.
absl::Status CheckEndpoint(const std::string& endpoint) {
  constexpr absl::string_view kField = "push_config.push_endpoint";
  if (endpoint.size() > kMaxEndpointBytes) {
    return BadField(kField, absl::StrCat(endpoint.size(), " bytes long"),
                    "it must have at most 2048 bytes");
  }
  if (!IsHttpUrl(endpoint)) {
    return BadField(kField, "not a usable URL",
                    "it must be an http or https URL such as https://example.com:8443/push, in "
                    "ASCII, without spaces, backslashes or a user name");
  }
  return absl::OkStatus();
}

absl::Status CheckAttribute(const std::string& key, const std::string& value) {
  if (key != kPushVersionAttribute) {
    return BadField("a key in push_config.attributes", Quote(key),
                    "the only attribute is x-goog-version");
  }
  constexpr absl::string_view kField = "push_config.attributes[\"x-goog-version\"]";
  if (value == "v1beta1") {
    return absl::UnimplementedError(absl::StrCat(
        kField, " is \"v1beta1\", but this version of Tidings does not support it; use \"v1\""));
  }
  if (value != "v1" && value != "v1beta2") {
    return BadField(kField, Quote(value), "it must be \"v1\" or \"v1beta2\", or left out");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CompletePushConfig(pubsub::PushConfig& config) {
  if (config.oidc_token().ByteSizeLong() > 0) return Unsupported("push_config.oidc_token");
  config.clear_oidc_token();
  RETURN_IF_ERROR(
      KeepOnlySupported({"push_endpoint", "attributes", "pubsub_wrapper", "no_wrapper"}, config));
  for (const auto& [key, value] : config.attributes()) RETURN_IF_ERROR(CheckAttribute(key, value));
  if (config.push_endpoint().empty()) {
    config.Clear();
    return absl::OkStatus();
  }
  config.mutable_attributes()->insert({kPushVersionAttribute, "v1"});
  return CheckEndpoint(config.push_endpoint());
}

}  // namespace tidings
