#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "broker/catalog/directory.h"
#include "broker/catalog/plans.h"
#include "broker/catalog/turns.h"
#include "broker/cluster/cluster_clock.h"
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

// The Raft group that holds the resources and the roster, and that every broker has a copy of. A
// change is logged, then driven into its topic's partitions, and only then takes effect; the next
// leader finishes what was begun. Its loop owns it.
class Catalog final : private StateMachine {
 public:
  struct Parts {
    Executor& loop;
    RaftGroup::Parts group;
    const ClusterClock& clock;
    CatalogSettings settings;
    Directory& directory;
    PartitionChanger change_partition;
    CatalogListener& listener;
  };

  explicit Catalog(Parts parts);

  // Reads the last checkpoint. Call it before the group recovers.
  absl::Status Load(const Database& database);
  // Takes a new cluster's roster, unless it has a later one.
  void Found(const stored::Roster& founders);

  // Replies with the changed resource once the change holds everywhere. Declined unless this broker
  // leads. Thread-safe.
  void Submit(Planner planner, Reply<ResourcePtr> reply);
  // `roster` is the current one, changed. Declined if another change gets in first.
  void ChangeRoster(stored::Roster roster, Done done);

  // For a sole survivor: makes `roster` the current one, outside the log. `ensure` gets changes
  // that create each resource.
  void TakeOver(stored::Roster roster,
                absl::FunctionRef<void(GroupId, TopicId, const stored::PartitionChange&)> ensure);

  // Zero unless this broker leads.
  absl::Duration LeadingFor() const;
  RaftGroup& group() { return group_; }

 private:
  struct Waiting {
    Reply<ResourcePtr> reply;
    absl::Duration since;
    absl::Duration failed_at = -absl::InfiniteDuration();  // To reach some partition.
  };

  absl::StatusOr<uint64_t> Apply(const Payload& payload, LogPosition at) override;
  void AfterApplying() override;
  void OnLeading(bool leading) override;
  void Tick() override;
  CapturedState Capture() override;
  std::string RowPrefix() const override { return Key(Table::kCatalog); }
  void Restore(const wire::Image& image) override;

  absl::Status LoadRow(absl::string_view key, absl::string_view row);
  void Run(Turns::Request request);
  void Hold(const stored::Change& change);
  void Release(const stored::Change& change);
  void Drive(uint64_t id, uint64_t reign);
  void TakeEffect(const stored::Change& change);
  void Put(const ResourcePtr& resource);
  void Remove(const ResourcePtr& resource);
  void SetRoster(stored::Roster roster);

  const Parts parts_;
  RaftGroup group_;

  uint64_t last_id_ = 0;
  std::map<uint64_t, stored::Change> pending_;
  stored::Roster roster_;
  std::map<uint64_t, ResourcePtr> unsaved_;  // Null if removed.

  std::vector<uint64_t> just_begun_;
  std::vector<stored::Change> just_finished_;
  std::map<uint64_t, Waiting> waiting_;

  // Of a leader.
  uint64_t reign_ = 0;
  absl::Duration leading_since_;
  Turns turns_;
  Creations creations_;
};

}  // namespace tidings
