#pragma once

#include <memory>
#include <string>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/metrics/backlog_board.h"
#include "broker/replication/checkpointer.h"
#include "broker/routing/delivery_router.h"
#include "broker/routing/publish_router.h"
#include "broker/storage/segment_cleaner.h"
#include "broker/storage/volume.h"

namespace tidings {

// All of a broker but its threads and sockets. The volume and the executors outlive it; the
// executors start after Recover and stop before it is destroyed.
class Node {
 public:
  struct Executors {
    std::vector<Executor*> loops;  // These never wait for the disk, and the others do.
    Executor& log;
    Executor& checkpoint;
    Executor& reader;
  };

  struct Options {
    std::string region = "local";
    size_t resource_limit = CatalogSettings().resource_limit;
    size_t cache_bytes = 64 << 20;
    DiskFailureHandler on_disk_failure{};
  };

  Node(Volume& volume, const Executors& executors, const Options& options);

  // Goes on from the last checkpoint and the log after it.
  absl::Status Recover();

  // Ends the calls that would otherwise stay open, and refuses new ones.
  void Drain();

  // Leaves no log for the next start to replay.
  void Checkpoint(Task done) { checkpointer_.Request(std::move(done)); }

  uint64_t cluster_id() const { return volume_.identity().cluster_id(); }
  const Directory& directory() const { return directory_; }
  Catalog& catalog() { return catalog_; }
  PublishRouter& publishes() { return publishes_; }
  DeliveryRouter& deliveries() { return deliveries_; }
  BacklogBoard& backlogs() { return backlogs_; }

 private:
  void ChangePartition(GroupId shard, TopicId topic, stored::PartitionChange change, Done done);
  absl::Status Upkeep(LogPosition replay_start);

  Volume& volume_;
  Executor& first_loop_;
  LogWriter log_;
  RecordIndex index_;
  SegmentCleaner cleaner_;
  Checkpointer checkpointer_;

  Directory directory_;
  Shards shards_;
  BacklogBoard backlogs_;
  Catalog catalog_;
  PublishRouter publishes_;
  DeliveryRouter deliveries_;
};

}  // namespace tidings
