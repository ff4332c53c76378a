#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "broker/routing/retry.h"
#include "broker/routing/shard_wire.h"
#include "broker/shard/shard.h"

namespace tidings {

// The one way to reach a shard's leader, on this broker or another, with a call of shard_wire.h.
// Replies come on any thread. Thread-safe once filled.
class Shards {
 public:
  // It serves other brokers' calls from now on.
  Shards(Links& links, const ClusterView& view);

  // In the order of their ids.
  void Add(std::unique_ptr<Shard> shard) { shards_.push_back(std::move(shard)); }
  const std::vector<std::unique_ptr<Shard>>& all() const { return shards_; }
  Shard& at(GroupId id) const { return *shards_.at(Raw(id) - 1); }

  // Declined if there is no leader just now.
  template <typename Call>
  void Try(GroupId id, const Call& call, Reply<typename Call::Result> reply) const {
    const std::optional<NodeId> leader = view_.LeaderOf(id);
    if (!leader) return reply(NoLeader());
    if (leader == links_.self()) return RunHere(id, call, std::move(reply));
    links_.Call(*leader, Call::kKind, id, call.Pack(),
                [reply = std::move(reply)](const absl::StatusOr<Parcel>& parcel) mutable {
                  parcel.ok() ? reply(Call::UnpackResult(*parcel)) : reply(parcel.status());
                });
  }

  // Waits out a change of leader. The call may be carried out more than once.
  template <typename Call>
  void Insist(GroupId id, Call call, Reply<typename Call::Result> reply) const {
    UntilLed<typename Call::Result>(
        at(id).loop(), Repeat::kIfUnavailableToo,
        [this, id, call = std::move(call)](auto answer) { this->Try(id, call, std::move(answer)); },
        std::move(reply));
  }

 private:
  template <typename Call>
  void RunHere(GroupId id, Call call, Reply<typename Call::Result> reply) const {
    Shard& shard = at(id);
    shard.loop().Post([&shard, call = std::move(call), reply = std::move(reply)]() mutable {
      call.Run(shard, std::move(reply));
    });
  }

  template <typename Call>
  void Serve();

  Links& links_;
  const ClusterView& view_;
  std::vector<std::unique_ptr<Shard>> shards_;
};

}  // namespace tidings
