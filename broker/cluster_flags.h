#pragma once

#include <string>

#include "broker/flags.h"

namespace CLI {
class App;
}

namespace tidings {

// The flags that make a broker one of several. They depend on each other, so they are read as text
// and checked together.
class ClusterFlags {
 public:
  explicit ClusterFlags(CLI::App& app);

  // Call it after parsing. Throws CLI::ValidationError.
  void Resolve(Flags& flags) const;

 private:
  NodeId ResolveNode() const;
  std::string ResolveZone() const;
  void ResolveAddresses(Flags& flags) const;
  std::optional<uint64_t> ResolveSurvivor(NodeId node) const;

  std::string node_ = "0";
  std::string zone_;
  std::string zone_file_;
  std::string peers_;
  std::string peer_address_;
  std::string peer_listen_;
  std::string sole_survivor_;
  int quorum_wait_seconds_ = 5;
};

}  // namespace tidings
