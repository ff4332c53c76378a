#pragma once

#include <functional>
#include <map>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "broker/partition/archive.h"
#include "broker/replication/checkpointer.h"
#include "broker/replication/raft_group.h"
#include "broker/shard/backlog_reporter.h"
#include "broker/shard/feeds.h"
#include "broker/shard/record_store.h"

namespace tidings {

// A Raft group that holds one partition each of many topics. It proposes and applies their entries,
// and keeps deliveries and backlog figures in step. Not thread-safe: its loop owns it.
class Shard final : private StateMachine {
 public:
  struct Parts {
    Executor& loop;
    Executor& reader;
    Volume& volume;
    LogWriter& log;
    RecordIndex& index;
    Checkpointer& checkpointer;
    ShardListener& deliveries;
    BacklogListener& backlogs;
    size_t cache_bytes;
  };

  Shard(GroupId id, const Parts& parts);

  // Call it before the loop runs.
  absl::Status Recover(const RecoveredLog& log);

  // `entry` is a Publish. The reply has the id of its first message, or NOT_FOUND.
  void Publish(Payload entry, Reply<uint64_t> reply);

  // These two reply once the outcome is durable.
  void Ack(FeedKey key, absl::Span<const DeliveryRef> deliveries, Done done);
  void Change(TopicId topic, const stored::PartitionChange& change, Done done);

  // Frees records and expires messages, on the checkpoint's executor. Returns whether there is more
  // to do at once.
  absl::StatusOr<bool> Upkeep();

  Executor& loop() const { return loop_; }
  RaftGroup& group() { return group_; }
  Feeds& feeds() { return feeds_; }
  BacklogReporter& backlogs() { return backlogs_; }

 private:
  absl::StatusOr<uint64_t> Apply(const Payload& payload, LogPosition at) override;
  void AfterApplying() override;
  CapturedState Capture() override;

  absl::StatusOr<uint64_t> ApplyPublish(TopicId topic, Partition& partition,
                                        const stored::Publish& publish, const Payload& payload,
                                        LogPosition at);
  void ApplyChange(TopicId topic, Partition& partition, const stored::PartitionChange& change);
  void AwaitSeek(FeedKey key, Done done);

  Executor& loop_;
  Volume& volume_;
  Checkpointer& checkpointer_;
  RaftGroup group_;
  Archive archive_;  // Owned by the checkpoint's executor.

  Partitions partitions_;
  RecordStore records_;
  Feeds feeds_;
  BacklogReporter backlogs_;

  absl::flat_hash_set<TopicId> just_changed_;
  absl::flat_hash_set<TopicId> unsaved_;
  std::multimap<FeedKey, Done> seek_waiters_;
};

}  // namespace tidings
