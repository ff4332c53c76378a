#include "operator/kube/kubeconfig.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings::kube {
namespace {

// A cluster, user or context, and the file that it came from.
struct Entry {
  YAML::Node fields;
  std::filesystem::path file;
};

// What the files say together.
struct Kubeconfig {
  std::string current_context;
  std::map<std::string, std::map<std::string, Entry>> entries;  // By section, then by name.
};

absl::Status Invalid(const std::filesystem::path& file, absl::string_view problem) {
  return absl::InvalidArgumentError(
      absl::StrCat("kubeconfig ", Quote(file.string()), ": ", problem));
}

// Runs `read`, which may throw at YAML that is malformed or of the wrong shape.
template <typename Read>
absl::Status CatchYaml(const std::filesystem::path& file, Read read) {
  try {
    return read();
  } catch (const YAML::Exception& error) {
    return Invalid(file, error.what());
  }
}

// kubectl writes null for what is unset.
bool IsSet(const YAML::Node& node) { return node && !node.IsNull(); }

template <typename T = std::string>
T Field(const YAML::Node& parent, const std::string& field) {
  return IsSet(parent[field]) ? parent[field].as<T>() : T();
}

absl::Status Merge(const std::string& path, Kubeconfig& merged) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return CatchYaml(path, [&] {
    const YAML::Node root = YAML::Load(text);
    if (merged.current_context.empty()) merged.current_context = Field(root, "current-context");
    for (const std::string section : {"cluster", "user", "context"}) {
      for (const auto& item : Field<std::vector<YAML::Node>>(root, section + "s")) {
        const YAML::Node fields = IsSet(item[section]) ? item[section] : YAML::Node();
        merged.entries[section].try_emplace(Field(item, "name"), Entry{fields, path});
      }
    }
    return absl::OkStatus();
  });
}

absl::Status RefuseOtherFields(const Entry& entry, absl::string_view section,
                               std::initializer_list<absl::string_view> known) {
  for (const auto& field : entry.fields) {
    const auto name = field.first.as<std::string>();
    if (name == "extensions" || !IsSet(field.second)) continue;
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    return Invalid(entry.file, absl::StrCat("a ", section, "'s ", Quote(name),
                                            " is not supported; use ", absl::StrJoin(known, ", ")));
  }
  return absl::OkStatus();
}

std::string BesideFile(const Entry& entry, const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(entry.file.parent_path() / path).string();
}

// Reads FIELD-data, or else the path in FIELD.
absl::StatusOr<Material> ReadPem(const Entry& entry, const std::string& field) {
  Material pem;
  if (!absl::Base64Unescape(Field(entry.fields, field + "-data"), &pem.text)) {
    return Invalid(entry.file, absl::StrCat(field, "-data is not base64"));
  }
  if (pem.text.empty()) pem.path = BesideFile(entry, Field(entry.fields, field));
  return pem;
}

absl::Status ReadCluster(const Entry& cluster, ClusterConfig& config) {
  RETURN_IF_ERROR(RefuseOtherFields(
      cluster, "cluster",
      {"server", "certificate-authority", "certificate-authority-data", "tls-server-name",
       "insecure-skip-tls-verify", "proxy-url", "disable-compression"}));
  config.server = Field(cluster.fields, "server");
  if (!absl::StartsWith(config.server, "https://") && !absl::StartsWith(config.server, "http://")) {
    return Invalid(cluster.file, absl::StrCat("server is ", Quote(config.server),
                                              "; it must be a URL such as https://host:6443"));
  }
  if (absl::StrContains(config.server, "://[")) {
    return Invalid(cluster.file,
                   absl::StrCat("server is ", Quote(config.server),
                                "; an IPv6 address is not supported, so use a host name"));
  }
  ASSIGN_OR_RETURN(config.certificate_authority, ReadPem(cluster, "certificate-authority"));
  config.tls_server_name = Field(cluster.fields, "tls-server-name");
  config.insecure_skip_tls_verify = Field<bool>(cluster.fields, "insecure-skip-tls-verify");
  if (config.insecure_skip_tls_verify && !config.certificate_authority.empty()) {
    return Invalid(cluster.file, "set certificate-authority or insecure-skip-tls-verify, not both");
  }
  config.proxy_url = Field(cluster.fields, "proxy-url");
  if (!config.proxy_url.empty() && (!absl::StartsWith(config.proxy_url, "http://") ||
                                    absl::StrContains(config.proxy_url, '@'))) {
    return Invalid(cluster.file, "proxy-url is supported only as http://HOST:PORT");
  }
  return absl::OkStatus();
}

absl::StatusOr<ExecPlugin> ReadExec(const Entry& user) {
  const YAML::Node exec = user.fields["exec"];
  ExecPlugin plugin;
  plugin.api_version = Field(exec, "apiVersion");
  plugin.command = Field(exec, "command");
  if (plugin.api_version.empty() || plugin.command.empty()) {
    return Invalid(user.file, "exec needs apiVersion and command");
  }
  if (Field(exec, "interactiveMode") == "Always") {
    return Invalid(user.file, "exec's interactiveMode Always is not supported; use IfAvailable");
  }
  // A bare name is looked up in PATH.
  if (absl::StrContains(plugin.command, '/')) plugin.command = BesideFile(user, plugin.command);
  plugin.args = Field<std::vector<std::string>>(exec, "args");
  for (const auto& variable : Field<std::vector<YAML::Node>>(exec, "env")) {
    plugin.env[Field(variable, "name")] = Field(variable, "value");
  }
  plugin.provide_cluster_info = Field<bool>(exec, "provideClusterInfo");
  return plugin;
}

absl::Status ReadUser(const Entry& user, ClusterConfig& config) {
  RETURN_IF_ERROR(
      RefuseOtherFields(user, "user",
                        {"token", "tokenFile", "client-certificate", "client-certificate-data",
                         "client-key", "client-key-data", "exec"}));
  config.token = {.text = Field(user.fields, "token"),
                  .path = BesideFile(user, Field(user.fields, "tokenFile"))};
  ASSIGN_OR_RETURN(config.client_certificate, ReadPem(user, "client-certificate"));
  ASSIGN_OR_RETURN(config.client_key, ReadPem(user, "client-key"));
  if (config.client_certificate.empty() != config.client_key.empty()) {
    return Invalid(user.file, "set both client-certificate and client-key, or neither");
  }
  if (IsSet(user.fields["exec"])) {
    ASSIGN_OR_RETURN(config.exec, ReadExec(user));
  }
  return absl::OkStatus();
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

absl::StatusOr<ClusterConfig> LoadKubeconfig(const std::vector<std::string>& paths) {
  Kubeconfig merged;
  for (const std::string& path : paths) RETURN_IF_ERROR(Merge(path, merged));
  const std::string files = absl::StrJoin(paths, ":");
  if (merged.current_context.empty()) {
    return Invalid(files, "current-context is not set; run `kubectl config use-context NAME`");
  }
  const auto with_entry = [&](const std::string& section, const std::string& name, auto read) {
    const auto found = merged.entries[section].find(name);
    if (found == merged.entries[section].end()) {
      return Invalid(files, absl::StrCat("there is no ", section, " named ", Quote(name)));
    }
    return CatchYaml(found->second.file, [&] { return read(found->second); });
  };

  ClusterConfig config;
  RETURN_IF_ERROR(with_entry("context", merged.current_context, [&](const Entry& context) {
    RETURN_IF_ERROR(with_entry("cluster", Field(context.fields, "cluster"),
                               [&](const Entry& entry) { return ReadCluster(entry, config); }));
    const std::string user = Field(context.fields, "user");
    if (user.empty()) return absl::OkStatus();
    return with_entry("user", user, [&](const Entry& entry) { return ReadUser(entry, config); });
  }));
  return config;
}

absl::StatusOr<ClusterConfig> FindClusterConfig(const std::string& flag) {
  if (!flag.empty()) return LoadKubeconfig({flag});

  const auto missing = [](const std::string& path) {
    std::error_code error;
    return !std::filesystem::exists(path, error);
  };
  if (const std::string list = Environment("KUBECONFIG"); !list.empty()) {
    std::vector<std::string> paths = absl::StrSplit(list, ':');
    std::erase_if(paths, missing);
    if (paths.empty()) return Invalid(list, "KUBECONFIG names no file that exists");
    return LoadKubeconfig(paths);
  }
  if (const std::string host = Environment("KUBERNETES_SERVICE_HOST"); !host.empty()) {
    return InClusterConfig(host, Environment("KUBERNETES_SERVICE_PORT"));
  }
  const std::string path = Environment("HOME") + "/.kube/config";
  if (missing(path)) {
    return absl::NotFoundError(
        "no Kubernetes cluster is configured; pass --kubeconfig FILE, set KUBECONFIG, or run in a "
        "pod");
  }
  return LoadKubeconfig({path});
}

}  // namespace tidings::kube
