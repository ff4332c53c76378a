#include "broker/node/node.h"

#include <functional>

#include "broker/catalog/expiry.h"
#include "broker/storage/log_recovery.h"
#include "common/status_macros.h"

namespace tidings {

Node::Node(Volume& volume, const Executors& executors, const Options& options)
    : volume_(volume),
      first_loop_(*executors.loops.front()),
      log_(volume.segments(), executors.log, options.on_disk_failure),
      index_(volume.database()),
      cleaner_(volume.segments(), index_, log_, executors.checkpoint, options.on_disk_failure),
      checkpointer_(executors.checkpoint, log_, index_, options.on_disk_failure),
      backlogs_(first_loop_, options.region),
      catalog_(first_loop_, log_, {volume.identity().shards(), options.resource_limit}, directory_,
               std::bind_front(&Node::ChangePartition, this), backlogs_),
      publishes_(shards_, first_loop_),
      deliveries_(executors.loops, shards_, directory_) {
  const uint32_t count = volume.identity().shards();
  for (uint32_t id = 1; id <= count; ++id) {
    shards_.Add(std::make_unique<Shard>(
        GroupId{id}, Shard::Parts{.loop = *executors.loops[id % executors.loops.size()],
                                  .reader = executors.reader,
                                  .volume = volume,
                                  .log = log_,
                                  .index = index_,
                                  .checkpointer = checkpointer_,
                                  .deliveries = deliveries_,
                                  .backlogs = backlogs_,
                                  .cache_bytes = options.cache_bytes / count}));
  }
}

absl::Status Node::Recover() {
  RETURN_IF_ERROR(index_.Load());
  RETURN_IF_ERROR(cleaner_.Load());
  ASSIGN_OR_RETURN(const LogPosition replay_start, checkpointer_.Load());
  ASSIGN_OR_RETURN(const RecoveredLog log, RecoverLog(volume_.segments(), replay_start));

  std::vector<RaftGroup*> groups{&catalog_.group()};
  RETURN_IF_ERROR(catalog_.Recover(volume_, log));
  for (const auto& shard : shards_.all()) {
    RETURN_IF_ERROR(shard->Recover(log));
    groups.push_back(&shard->group());
  }
  RETURN_IF_ERROR(log_.Open(log.end));
  RETURN_IF_ERROR(publishes_.MeasureDisk(volume_));
  checkpointer_.Start(std::move(groups), std::bind_front(&Node::Upkeep, this));
  StartExpiringResources(first_loop_, directory_, catalog_);
  return absl::OkStatus();
}

void Node::Drain() {
  const absl::Status stopping = absl::UnavailableError("the broker is stopping; try again");
  deliveries_.CloseAll(stopping);
  backlogs_.CloseAll(stopping);
}

void Node::ChangePartition(GroupId shard, TopicId topic, stored::PartitionChange change,
                           Done done) {
  shards_.Run(shard, [topic, change = std::move(change), done = std::move(done)](
                         Shard& owner) mutable { owner.Change(topic, change, std::move(done)); });
}

absl::Status Node::Upkeep(LogPosition replay_start) {
  bool unfinished = false;
  for (const auto& shard : shards_.all()) {
    ASSIGN_OR_RETURN(const bool more, shard->Upkeep());
    unfinished |= more;
  }
  if (unfinished) checkpointer_.Request();
  RETURN_IF_ERROR(cleaner_.Clean(replay_start));
  return publishes_.MeasureDisk(volume_);
}

}  // namespace tidings
