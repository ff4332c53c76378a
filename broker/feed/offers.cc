#include "broker/feed/offers.h"

#include <algorithm>

namespace tidings {

int64_t Offers::Claim(NodeId node, int64_t available) {
  *Find(node) = {node};
  return std::max<int64_t>(available - HeldForOthers(node), 0);
}

int64_t Offers::Settle(NodeId node, int64_t available) {
  const int64_t left = Claim(node, available);
  if (left == 0) Find(node)->waits = true;
  return left;
}

std::vector<std::pair<NodeId, int64_t>> Offers::Share(int64_t available) {
  int64_t free = available - HeldForOthers(NodeId{kMaxNodes});
  int64_t waiting = std::ranges::count(readers_, true, &Reader::waits);
  std::vector<std::pair<NodeId, int64_t>> offers;
  for (Reader& reader : readers_) {
    if (!reader.waits || free <= 0) continue;
    const int64_t part = (free + waiting - 1) / waiting;
    reader = {reader.node, false, readers_.size() > 1 ? part : 0};
    offers.emplace_back(reader.node, part);
    free -= part;
    --waiting;
  }
  if (!offers.empty()) {
    // The first got the largest part, or the only one, so it goes last next time.
    const auto first = Find(offers.front().first);
    std::rotate(first, first + 1, readers_.end());
  }
  return offers;
}

void Offers::ReleaseAll() {
  for (Reader& reader : readers_) reader.held = 0;
}

std::vector<NodeId> Offers::nodes() const {
  std::vector<NodeId> nodes;
  for (const Reader& reader : readers_) nodes.push_back(reader.node);
  return nodes;
}

std::vector<Offers::Reader>::iterator Offers::Find(NodeId node) {
  const auto it = std::ranges::find(readers_, node, &Reader::node);
  return it != readers_.end() ? it : readers_.insert(it, {node});
}

int64_t Offers::HeldForOthers(NodeId node) const {
  int64_t held = 0;
  for (const Reader& reader : readers_) held += reader.node == node ? 0 : reader.held;
  return held;
}

}  // namespace tidings
