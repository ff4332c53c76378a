#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "broker/shard/shard.h"

namespace tidings {

// The broker's shards, and the one way to reach them from another thread. Thread-safe once filled.
class Shards {
 public:
  // In the order of their ids.
  void Add(std::unique_ptr<Shard> shard) { shards_.push_back(std::move(shard)); }
  const std::vector<std::unique_ptr<Shard>>& all() const { return shards_; }

  // Runs work(shard) on the shard's loop.
  template <typename Work>
  void Run(GroupId id, Work work) const {
    Shard& shard = *shards_.at(Raw(id) - 1);
    shard.loop().Post([&shard, work = std::move(work)]() mutable { work(shard); });
  }

 private:
  std::vector<std::unique_ptr<Shard>> shards_;
};

}  // namespace tidings
