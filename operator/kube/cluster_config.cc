#include "operator/kube/cluster_config.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"

namespace tidings::kube {

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and fails only when it is read.
  if (file.fail()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot read ", Quote(path), ": ", std::strerror(errno)));
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

ClusterConfig InClusterConfig(const std::string& host, const std::string& port) {
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  // The transport cannot dial an IPv6 literal.
  const std::string name = absl::StrContains(host, ':') ? "kubernetes.default.svc" : host;
  ClusterConfig config;
  config.server = absl::StrCat("https://", name, ":", port);
  config.certificate_authority.path = folder + "ca.crt";
  config.token.path = folder + "token";
  return config;
}

}  // namespace tidings::kube
