#pragma once

#include <optional>
#include <string>
#include <variant>

#include "common/host_port.h"

namespace tidings {

struct OperatorOptions {
  struct ObjectName {
    std::string name_space;
    std::string name;
  };

  std::string broker = "127.0.0.1:8085";
  HostPort metrics_listen{"127.0.0.1", 9090};
  HostPort scaler_listen{"127.0.0.1", 9091};
  std::string kubeconfig;
  std::optional<ObjectName> lease;
  std::string pod;  // The operator's own, in the Lease's namespace.
  std::optional<ObjectName> stateful_set;

  // Set by the uninstall command, to the operator's Deployment.
  std::optional<ObjectName> uninstall;

  // Set by the write-zone command.
  struct WriteZone {
    std::string node;
    std::string file;
  };
  std::optional<WriteZone> write_zone;
};

// Also sets the log level. Returns an exit code instead if it has printed help or an error.
std::variant<OperatorOptions, int> ParseCommandLine(int argc, char** argv);

}  // namespace tidings
