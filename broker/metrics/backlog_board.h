#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "broker/catalog/catalog.h"
#include "broker/cluster/cluster_clock.h"
#include "broker/peers/links.h"
#include "broker/runtime/executor.h"
#include "broker/shard/backlog_reporter.h"
#include "tidings/v1/admin.pb.h"

namespace tidings {

// Called on the board's loop, so never blocks.
class BacklogWatcher {
 public:
  virtual ~BacklogWatcher() = default;

  // It gets no more until it resumes.
  virtual void Send(const v1::BacklogUpdate& update) = 0;
  virtual void Close(const absl::Status& status) = 0;
};

// Adds up the partitions' backlogs by subscription, from every shard's leader, and passes changes
// to watchers. A watcher that is slow gets the newest figures, not a queue. Thread-safe: calls hand
// their work to its loop.
class BacklogBoard final : public BacklogListener, public CatalogListener {
 public:
  BacklogBoard(Executor& loop, Links& links, const ClusterClock& clock, uint32_t shards,
               std::string region);

  // `reply` gets every subscription's backlog.
  void Read(absl::AnyInvocable<void(v1::BacklogUpdate)> reply);

  void Watch(std::shared_ptr<BacklogWatcher> watcher);
  void Resume(std::shared_ptr<BacklogWatcher> watcher);
  void Unwatch(std::shared_ptr<BacklogWatcher> watcher);

  // Closes all watchers with `status`, and any that come later.
  void CloseAll(const absl::Status& status);

  // From a shard that this broker leads. It goes to the other brokers too.
  void OnReport(GroupId shard, const wire::BacklogReport& report) override;
  void OnPut(const ResourcePtr& resource) override;
  void OnRemoved(const ResourcePtr& resource) override;

 private:
  struct ShardFigures {
    absl::flat_hash_map<CursorId, Backlog> backlogs;
    uint64_t term = 0;
    uint64_t sequence = 0;  // 0 after a report was missed.
    // The figures count as unknown once their leader has been silent for a while.
    std::optional<absl::Duration> vouched_at;
    absl::Duration asked_at = -absl::InfiniteDuration();
  };
  struct Unsent {
    absl::flat_hash_set<CursorId> changed;
    std::set<std::string> removed;
    bool sending = true;
    absl::Duration last_sent;
  };

  v1::BacklogUpdate NewUpdate() const;
  v1::BacklogUpdate FullUpdate() const;
  void AddRow(const stored::Resource& subscription, v1::BacklogUpdate& update) const;
  void Take(NodeId leader, GroupId shard, const wire::BacklogReport& report);
  void ExpireFigures();
  void OnTopic(const std::string& name, bool exists);
  void MarkAllChanged();
  void MarkChanged(CursorId subscription);
  void FlushSoon();
  void Flush();
  void Beat();

  Executor& loop_;
  Links& links_;
  const ClusterClock& clock_;
  const std::string region_;
  absl::flat_hash_map<CursorId, ResourcePtr> subscriptions_;
  absl::flat_hash_set<std::string> topics_;
  std::vector<ShardFigures> shards_;  // By id.
  absl::Duration last_report_at_;
  std::map<std::shared_ptr<BacklogWatcher>, Unsent> watchers_;
  bool flush_posted_ = false;
  bool beating_ = false;
  absl::Status closed_;
};

}  // namespace tidings
