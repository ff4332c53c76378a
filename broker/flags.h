#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/time/time.h"
#include "broker/catalog/plans.h"
#include "broker/curl/ip_address.h"
#include "broker/push/push_limits.h"
#include "broker/storage/volume.h"
#include "common/host_port.h"

namespace tidings {

struct Flags {
  Volume::Options volume{.path = "./data"};
  HostPort listen{"127.0.0.1", 8085};
  HostPort metrics_listen{"127.0.0.1", 9090};
  std::string region = "local";
  size_t resource_limit = CatalogSettings().resource_limit;
  bool backlog_metrics = true;
  absl::Duration stop_delay;

  std::string zone;
  std::vector<std::string> peers;
  std::string peer_address;
  std::optional<HostPort> peer_listen;  // Absent if there are no peers.
  absl::Duration quorum_wait;
  std::optional<uint64_t> survivor_of;

  std::vector<IpRange> push_allow;
  std::vector<IpRange> push_deny;
  int64_t push_max_window = PushLimits().max_window;
  std::string push_ca_file;
};

// The flags or, once it has printed the help, the version or an error, the code to exit with.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace tidings
