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

  // Set by the uninstall command, to the operator's Deployment.
  std::optional<ObjectName> uninstall;
};

// Also sets the log level. Returns an exit code instead if it has printed help or an error.
std::variant<OperatorOptions, int> ParseCommandLine(int argc, char** argv);

}  // namespace tidings
