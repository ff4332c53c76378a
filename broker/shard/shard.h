#pragma once

#include <functional>
#include <map>
#include <vector>

#include "absl/container/btree_set.h"
#include "broker/cluster/cluster_clock.h"
#include "broker/cluster/disk_room.h"
#include "broker/partition/archive.h"
#include "broker/replication/checkpointer.h"
#include "broker/replication/raft_group.h"
#include "broker/shard/backlog_reporter.h"
#include "broker/shard/feeds.h"
#include "broker/shard/record_copier.h"
#include "broker/shard/record_store.h"
#include "broker/shard/sifter.h"

namespace tidings {

// A Raft group that holds one partition each of many topics. It proposes and applies their entries,
// and keeps deliveries and backlog figures in step. Not thread-safe: its loop owns it.
class Shard final : private StateMachine {
 public:
  struct Parts {
    Executor& loop;
    Executor& reader;
    Volume& volume;
    RaftGroup::Parts group;
    RecordCopier::Parts copier;
    const ClusterClock& clock;
    DiskRoom& room;
    ShardListener& deliveries;
    BacklogListener& backlogs;
    DeadLetterSink dead_letters;
    size_t cache_bytes;
    FeedLimits feed_limits;
  };

  Shard(GroupId id, const Parts& parts);

  // Reads the last checkpoint. Call it before the group recovers.
  absl::Status Load();

  // `entry` is a Publish. The reply has the id of its first message, or NOT_FOUND.
  void Publish(Payload entry, Reply<uint64_t> reply);
  // For a PartitionChange. It replies once the outcome is durable.
  void Propose(Payload entry, Reply<uint64_t> reply);

  // Declined unless this broker surely leads. peek.h has the rest.
  void Peek(FeedKey key, Offset from, int64_t most, Reply<FetchResult> reply);

  // For a sole survivor, before the group takes over.
  absl::Status TakeOver(RecordIndex& index);
  // Outside the log, for a sole survivor whose shards and catalog may have stopped at different
  // points: makes the topic or cursor that `change` creates, if it is missing.
  void Ensure(TopicId topic, const stored::PartitionChange& change);

  // Frees records and expires messages, on the checkpoint's executor. Returns whether there is more
  // to do at once.
  absl::StatusOr<bool> Upkeep();

  Executor& loop() const { return loop_; }
  RaftGroup& group() { return group_; }
  Feeds& feeds() { return feeds_; }
  BacklogReporter& backlogs() { return backlogs_; }
  RecordCopier& copier() { return copier_; }

 private:
  absl::StatusOr<uint64_t> Apply(const Payload& payload, LogPosition at) override;
  void AfterApplying() override;
  void OnLeading(bool leading) override;
  void Tick() override { backlogs_.Flush(); }
  CapturedState Capture() override;
  std::string RowPrefix() const override { return ShardKey(group_.id()); }
  void Prepare(const wire::Image& image, NodeId source, Done done) override;
  bool IsPrepared() const override { return archive_.has_copies(); }
  void Restore(const wire::Image& image) override;

  absl::StatusOr<uint64_t> ApplyPublish(TopicId topic, Partition& partition,
                                        const stored::Publish& publish, const Payload& payload,
                                        LogPosition at);
  void ApplyChange(TopicId topic, Partition& partition, const stored::PartitionChange& change);
  void AwaitSeek(FeedKey key, Reply<uint64_t> reply);
  bool IsSeeking(FeedKey key) const;

  Executor& loop_;
  Checkpointer& checkpointer_;
  const ClusterClock& clock_;
  DiskRoom& room_;
  RaftGroup group_;
  Archive archive_;  // Owned by the checkpoint's executor.

  RecordCopier copier_;
  std::atomic<bool> leads_ = false;  // For that executor.

  stored::ShardState state_;
  Partitions partitions_;
  RecordStore records_;
  Feeds feeds_;
  Sifter sifter_;
  BacklogReporter backlogs_;

  absl::btree_set<TopicId> just_changed_;
  absl::btree_set<TopicId> unsaved_;
  bool restored_ = false;
  std::multimap<FeedKey, Reply<uint64_t>> seek_waiters_;
};

}  // namespace tidings
