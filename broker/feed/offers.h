#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "broker/storage/ids.h"

namespace tidings {

// Shares a feed's messages among the brokers that read it. Each one that waits is offered its part,
// which is held for it a moment, or the leader's own subscribers would win every race.
// Not thread-safe.
class Offers {
 public:
  // How many of the `available` messages the node may take now.
  int64_t Claim(NodeId node, int64_t available);
  // How many are left for it after a fetch. With none, it waits, behind the others.
  int64_t Settle(NodeId node, int64_t available);

  // Who to tell, and of how many messages.
  std::vector<std::pair<NodeId, int64_t>> Share(int64_t available);
  bool holds_any() const { return HeldForOthers(NodeId{kMaxNodes}) > 0; }
  void ReleaseAll();

  std::vector<NodeId> nodes() const;

 private:
  struct Reader {
    NodeId node;
    bool waits = false;
    int64_t held = 0;
  };

  std::vector<Reader>::iterator Find(NodeId node);
  int64_t HeldForOthers(NodeId node) const;

  std::vector<Reader> readers_;  // In the order of their turns.
};

}  // namespace tidings
