#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tidings::kube {

absl::StatusOr<std::string> ReadFile(const std::string& path);

// A token, certificate or key: given in place, or as a file that may be replaced while we run.
struct Material {
  std::string text;
  std::string path;

  bool empty() const { return text.empty() && path.empty(); }
  absl::StatusOr<std::string> Read() const { return path.empty() ? text : ReadFile(path); }
};

// A program that prints an ExecCredential.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  bool provide_cluster_info = false;
};

// Where the API server is, and how each side proves who it is.
struct ClusterConfig {
  std::string server;              // A URL, perhaps with a path.
  Material certificate_authority;  // If empty, the system's roots are trusted.
  std::string tls_server_name;
  bool insecure_skip_tls_verify = false;
  std::string proxy_url;

  Material token;
  Material client_certificate;
  Material client_key;
  std::optional<ExecPlugin> exec;
};

// The settings of a pod's service account, from the values of KUBERNETES_SERVICE_HOST and _PORT.
ClusterConfig InClusterConfig(const std::string& host, const std::string& port);

}  // namespace tidings::kube
