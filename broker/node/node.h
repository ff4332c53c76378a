#pragma once

#include <deque>
#include <string>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/catalog/expiry.h"
#include "broker/metrics/backlog_board.h"
#include "broker/node/catalog_listeners.h"
#include "broker/node/membership.h"
#include "broker/node/roster_keeper.h"
#include "broker/push/pushers.h"
#include "broker/replication/checkpointer.h"
#include "broker/replication/refill.h"
#include "broker/routing/catalog_calls.h"
#include "broker/routing/dead_letters.h"
#include "broker/routing/delivery_router.h"
#include "broker/routing/publish_router.h"
#include "broker/routing/shards.h"
#include "broker/shard/scrubber.h"
#include "broker/storage/segment_cleaner.h"
#include "broker/storage/volume.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// All of a broker but its threads and sockets. The volume, the network and the executors outlive
// it; they start after Recover and stop before it is destroyed.
class Node {
 public:
  struct Executors {
    std::vector<Executor*> loops;  // These never wait for the disk, and the others do.
    Executor& log;
    Executor& checkpoint;
    Executor& reader;
    Executor* push = nullptr;  // If null, the first loop.
  };
  struct Options {
    std::string region = "local";
    std::string zone{};
    // Null if there are no peers. The addresses are by node id.
    Network* network = nullptr;
    std::string address{};
    std::vector<std::string> peers{};
    // The id of a cluster to leave, taking what this volume has of it.
    std::optional<uint64_t> survivor_of{};

    size_t resource_limit = CatalogSettings().resource_limit;
    size_t cache_bytes = 64 << 20;
    size_t tail_bytes = 128 << 20;
    FeedLimits feed_limits{};
    uint64_t seed = 0;  // Differs at each start.
    DiskFailureHandler on_disk_failure{};

    HttpClient* http = nullptr;  // If null, nothing is pushed.
    PushLimits push_limits{};
  };

  Node(Volume& volume, const Executors& executors, const Options& options);

  // Goes on from the last checkpoint and the log after it.
  absl::Status Recover();

  // Hands over its leaderships, once no quorum needs it or `quorum_wait` has passed.
  void Depart(absl::Duration quorum_wait, Task done);
  // Ends the calls that would otherwise stay open, and refuses new ones.
  void Drain();
  // Leaves no log for the next start to replay.
  void Checkpoint(Task done) { checkpointer_.Request(std::move(done)); }

  // Declined unless this broker leads the catalog.
  void Resize(uint32_t brokers, Done done);
  v1::Cluster Describe() const;
  bool is_ready() const { return membership_.is_ready(); }
  uint64_t cluster_id() const { return membership_.cluster_id(); }
  const RepairCounts& repairs() const { return repairs_; }

  NetworkListener& network_listener() { return links_; }
  const ClusterView& view() const { return view_; }
  const Directory& directory() const { return directory_; }
  Catalog& catalog() { return catalog_; }
  CatalogCalls& catalog_calls() { return catalog_calls_; }
  PublishRouter& publishes() { return publishes_; }
  DeliveryRouter& deliveries() { return deliveries_; }
  BacklogBoard& backlogs() { return backlogs_; }
  Pushers& pushers() { return pushers_; }
  // By id.
  const std::vector<RaftGroup*>& groups() const { return groups_; }

 private:
  RaftGroup::Parts GroupParts();
  void AddShard(GroupId id);
  void ServePeers();
  // Runs work() on the group's executor.
  void OnGroup(GroupId group, Task work);

  absl::Status Load();
  void Found(const stored::Roster& founders);
  void TakeOver();
  void Tick(Executor& loop);
  void ChangePartition(GroupId shard, TopicId topic, stored::PartitionChange change, Done done);
  void Mend(PartitionKey partition, Offset offset, Done done);
  absl::Status Upkeep(LogPosition replay_start);

  Volume& volume_;
  const Executors executors_;
  const Options options_;
  Executor& first_loop_;

  LogWriter log_;
  RecordIndex index_;
  RecordWriter record_writer_;
  SegmentCleaner cleaner_;
  Checkpointer checkpointer_;
  Scrubber scrubber_;
  RepairCounts repairs_;

  Links links_;
  ClusterView view_;
  ClusterClock clock_;
  TailBudget tails_;
  DiskRoom room_;
  Membership membership_;

  Directory directory_;
  Shards shards_;
  BacklogBoard backlogs_;
  CatalogListeners catalog_listeners_;
  Catalog catalog_;
  CatalogCalls catalog_calls_;
  RosterKeeper roster_keeper_;
  ResourceExpiry expiry_;
  PublishRouter publishes_;
  DeadLetters dead_letters_;
  DeliveryRouter deliveries_;
  Pushers pushers_;

  std::vector<RaftGroup*> groups_;
  std::deque<Refill> refills_;
};

}  // namespace tidings
