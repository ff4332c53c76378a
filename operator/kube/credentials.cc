#include "operator/kube/credentials.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/kube/json.h"
#include "operator/kube/subprocess.h"

namespace tidings::kube {
namespace {

constexpr absl::Duration kFileLifetime = absl::Minutes(1);
constexpr absl::Duration kPluginTimeout = absl::Minutes(1);

absl::StatusOr<std::string> CleanToken(std::string token) {
  absl::StripAsciiWhitespace(&token);
  if (std::all_of(token.begin(), token.end(), absl::ascii_isgraph)) return token;
  return absl::InvalidArgumentError("the Kubernetes token is not one word of printable ASCII");
}

// The value of KUBERNETES_EXEC_INFO.
absl::StatusOr<std::string> ExecInfo(const ClusterConfig& config) {
  Json spec = {{"interactive", false}};
  if (config.exec->provide_cluster_info) {
    ASSIGN_OR_RETURN(const std::string authority, config.certificate_authority.Read());
    spec["cluster"] = {{"server", config.server},
                       {"certificate-authority-data", absl::Base64Escape(authority)},
                       {"tls-server-name", config.tls_server_name},
                       {"insecure-skip-tls-verify", config.insecure_skip_tls_verify},
                       {"proxy-url", config.proxy_url}};
  }
  return Serialize(
      {{"apiVersion", config.exec->api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
}

}  // namespace

absl::StatusOr<Identity> Credentials::Get(absl::Time now) {
  const std::lock_guard lock(mutex_);
  if (now >= expiry_) {
    // As in kubectl, a plugin is the last resort.
    const bool use_plugin = config_.exec && config_.token.empty() && config_.client_key.empty();
    RETURN_IF_ERROR(use_plugin ? RunPlugin() : ReadFiles(now));
  }
  return identity_;
}

void Credentials::Invalidate() {
  const std::lock_guard lock(mutex_);
  expiry_ = absl::InfinitePast();
}

absl::Status Credentials::ReadFiles(absl::Time now) {
  ASSIGN_OR_RETURN(const std::string token, config_.token.Read());
  ASSIGN_OR_RETURN(identity_.token, CleanToken(token));
  ASSIGN_OR_RETURN(identity_.certificate, config_.client_certificate.Read());
  ASSIGN_OR_RETURN(identity_.key, config_.client_key.Read());
  expiry_ = now + kFileLifetime;
  return absl::OkStatus();
}

absl::Status Credentials::RunPlugin() {
  const ExecPlugin& plugin = *config_.exec;
  std::vector<std::string> argv = plugin.args;
  argv.insert(argv.begin(), plugin.command);
  std::map<std::string, std::string> env = plugin.env;
  ASSIGN_OR_RETURN(env["KUBERNETES_EXEC_INFO"], ExecInfo(config_));
  ASSIGN_OR_RETURN(const std::string output, CaptureOutput(argv, env, kPluginTimeout, stop_));

  const Json answer = ParseObject(output);
  ASSIGN_OR_RETURN(identity_.token, CleanToken(StringAt(answer, "status.token")));
  identity_.certificate = StringAt(answer, "status.clientCertificateData");
  identity_.key = StringAt(answer, "status.clientKeyData");
  if (identity_.token.empty() && identity_.key.empty()) {
    return absl::UnauthenticatedError(absl::StrCat(
        Quote(plugin.command), " printed no ExecCredential with a token or a client key"));
  }
  if (!absl::ParseTime(absl::RFC3339_full, StringAt(answer, "status.expirationTimestamp"), &expiry_,
                       nullptr)) {
    expiry_ = absl::InfiniteFuture();
  }
  return absl::OkStatus();
}

}  // namespace tidings::kube
