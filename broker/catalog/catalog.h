#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "broker/catalog/directory.h"
#include "broker/catalog/plans.h"
#include "broker/replication/raft_group.h"

namespace tidings {

// Called on the catalog's loop.
class CatalogListener {
 public:
  virtual ~CatalogListener() = default;

  virtual void OnPut(const ResourcePtr& resource) = 0;
  virtual void OnRemoved(const ResourcePtr& resource) = 0;
};

// Takes a change to one partition. `done` may come on any thread.
using PartitionChanger = std::function<void(GroupId, TopicId, stored::PartitionChange, Done done)>;

// The Raft group that holds the resources. A change is logged, then driven into its topic's
// partitions, and only then takes effect; a restart finishes what was begun. Changes to one topic
// or name take turns, and others go side by side. Its loop owns it.
class Catalog final : private StateMachine {
 public:
  // May be called again, if another change gets in first.
  using Planner = absl::AnyInvocable<Plan(const PlanContext&)>;

  Catalog(Executor& loop, LogWriter& log, const CatalogSettings& settings, Directory& directory,
          PartitionChanger change_partition, CatalogListener& listener);

  // Call it before the loop runs.
  absl::Status Recover(Volume& volume, const RecoveredLog& log);

  // Replies with the changed resource once the change holds everywhere. Thread-safe.
  void Submit(Planner planner, Reply<ResourcePtr> reply);

  RaftGroup& group() { return group_; }

 private:
  struct Request {
    Planner planner;
    Reply<ResourcePtr> reply;
  };

  absl::StatusOr<uint64_t> Apply(const Payload& payload, LogPosition at) override;
  void AfterApplying() override;
  CapturedState Capture() override;

  void Run(Request request);
  void Drive(uint64_t id);
  void Release(const stored::Change& change);
  void EndCreation(const stored::Resource& resource);
  void TakeEffect(const stored::Change& change);
  void Put(const ResourcePtr& resource);

  Executor& loop_;
  const CatalogSettings settings_;
  Directory& directory_;
  const PartitionChanger change_partition_;
  CatalogListener& listener_;
  RaftGroup group_;

  uint64_t last_id_ = 0;
  std::map<uint64_t, stored::Change> pending_;
  absl::flat_hash_map<uint64_t, ResourcePtr> unsaved_;  // Null if removed.

  std::vector<uint64_t> just_begun_;
  std::vector<stored::Change> just_finished_;
  absl::flat_hash_map<uint64_t, Reply<ResourcePtr>> replies_;

  // A key is a name or a topic that a change has in hand, with the requests that wait for it.
  absl::flat_hash_map<std::string, std::deque<Request>> turns_;
  size_t waiting_ = 0;
  Creations creations_;
};

}  // namespace tidings
