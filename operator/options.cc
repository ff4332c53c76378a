#include "operator/options.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/log.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "common/version.h"

namespace tidings {
namespace {

constexpr int kUsageError = 2;

absl::StatusOr<HostPort> ParseAddress(absl::string_view flag, const std::string& text) {
  absl::StatusOr<HostPort> address = HostPort::Parse(text);
  if (address.ok()) return address;
  return absl::InvalidArgumentError(absl::StrCat(flag, ": ", address.status().message()));
}

absl::Status NeedsInsecure(absl::string_view flag, const std::string& address) {
  return absl::InvalidArgumentError(
      absl::StrCat(flag, " is ", Quote(address),
                   ", which is not loopback, and its traffic is plain text with no authentication; "
                   "pass --insecure to allow that"));
}

// Unlike an address to listen on, it may be a DNS name.
absl::Status CheckBroker(const std::string& address, bool insecure) {
  const size_t colon = address.rfind(':');
  const bool has_port = colon != std::string::npos && HostPort::Parse(address.substr(colon)).ok();
  if (!has_port || colon == 0 || absl::StrContains(address, '/')) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--broker is ", Quote(address), "; it must be HOST:PORT, as in pubsub.tidings.svc:8085"));
  }
  const absl::StatusOr<HostPort> literal = HostPort::Parse(address);
  if (insecure || (literal.ok() && literal->IsLoopback())) return absl::OkStatus();
  return NeedsInsecure("--broker", address);
}

absl::StatusOr<OperatorOptions::ObjectName> ParseObjectName(absl::string_view flag,
                                                            const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, '/');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " is ", Quote(text), "; it must be NAMESPACE/NAME"));
  }
  return OperatorOptions::ObjectName{parts[0], parts[1]};
}

}  // namespace

std::variant<OperatorOptions, int> ParseCommandLine(int argc, char** argv) {
  OperatorOptions options;
  std::string metrics = options.metrics_listen.ToString();
  std::string scaler = options.scaler_listen.ToString();
  std::string log_level = "info";
  std::string lease;
  std::string stateful_set;
  std::string deployment;
  OperatorOptions::WriteZone zone;
  bool insecure = false;

  CLI::App app("Reconciles Pub/Sub manifests onto a Tidings broker, and scales on their backlog.",
               "tidings-operator");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", absl::StrCat("tidings-operator ", Version()));
  app.add_option("--broker", options.broker, "The HOST:PORT of a broker, or of their Service");
  app.add_option("--metrics-listen", metrics, "Where to serve /metrics, /healthz and /readyz");
  app.add_option("--scaler-listen", scaler, "Where to serve KEDA's external scaler protocol");
  app.add_option("--kubeconfig", options.kubeconfig,
                 "By default $KUBECONFIG, the pod's service account, or ~/.kube/config");
  CLI::Option* lease_option =
      app.add_option("--lease", lease, "Act only while holding this Lease, as NAMESPACE/NAME");
  app.add_option("--pod", options.pod, "The operator's own pod, to label while it holds the Lease")
      ->needs(lease_option);
  app.add_option("--statefulset", stateful_set,
                 "Scale and watch over the brokers' StatefulSet, as NAMESPACE/NAME");
  app.add_flag("--insecure", insecure, "Allow a broker or scaler address that is not loopback");
  app.add_option("--log-level", log_level, "debug, info, warning or error");
  CLI::App* uninstall = app.add_subcommand(
      "uninstall", "Stop the operator and take its finalizers off, deleting nothing");
  uninstall->fallthrough();
  uninstall->add_option("--deployment", deployment, "The operator's own, as NAMESPACE/NAME")
      ->required();
  CLI::App* write_zone =
      app.add_subcommand("write-zone", "Write a node's zone to a file, for a broker's --zone-file");
  write_zone->fallthrough();
  write_zone->add_option("--node", zone.node, "The node's name")->required();
  write_zone->add_option("--file", zone.file, "Where to write")->required();
  app.require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }

  const absl::Status checked = [&]() -> absl::Status {
    RETURN_IF_ERROR(SetLogLevel(log_level));
    RETURN_IF_ERROR(CheckBroker(options.broker, insecure));
    ASSIGN_OR_RETURN(options.metrics_listen, ParseAddress("--metrics-listen", metrics));
    ASSIGN_OR_RETURN(options.scaler_listen, ParseAddress("--scaler-listen", scaler));
    if (!insecure && !options.scaler_listen.IsLoopback()) {
      return NeedsInsecure("--scaler-listen", scaler);
    }
    if (!lease.empty()) {
      ASSIGN_OR_RETURN(options.lease, ParseObjectName("--lease", lease));
    }
    if (!stateful_set.empty()) {
      ASSIGN_OR_RETURN(options.stateful_set, ParseObjectName("--statefulset", stateful_set));
      // Its pods are called by their own names.
      if (!insecure) return NeedsInsecure("--statefulset", stateful_set);
    }
    if (write_zone->parsed()) options.write_zone = zone;
    if (uninstall->parsed()) {
      ASSIGN_OR_RETURN(options.uninstall, ParseObjectName("--deployment", deployment));
    }
    return absl::OkStatus();
  }();
  if (checked.ok()) return options;
  std::cerr << checked.message() << '\n';
  return kUsageError;
}

}  // namespace tidings
