#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "broker/catalog/directory.h"
#include "broker/routing/catalog_calls.h"
#include "broker/routing/dispatcher.h"
#include "broker/routing/feed_relay.h"
#include "broker/routing/fetch_gate.h"
#include "broker/routing/shards.h"

namespace tidings {

// Deliveries of one subscription, by partition.
using DeliveryRefs = std::vector<std::vector<DeliveryRef>>;

// FAILED_PRECONDITION unless the subscription has such receivers.
absl::Status CheckReceiver(ReceiverKind kind, const stored::Resource& subscription);

// Connects subscribers' calls to their subscription's dispatcher and partitions. Thread-safe.
class DeliveryRouter {
 public:
  struct Attachment {
    CursorId subscription;
    ReceiverId receiver;
  };

  struct Parts {
    const std::vector<Executor*>& loops;
    const Shards& shards;
    CatalogCalls& catalog;
    Directory& directory;
    Links& links;
    ClusterView& view;
    const ClusterClock& clock;
    uint64_t boot;  // Random, so that a leader's credit for an earlier run reaches no receiver.
  };

  explicit DeliveryRouter(const Parts& parts);

  // Separate from Attach, because the receiver can be called before that returns.
  Attachment NewAttachment(const stored::Resource& subscription);

  void Attach(Attachment attachment, ResourcePtr subscription, std::shared_ptr<Receiver> receiver,
              const ReceiverOptions& options);
  void Resume(Attachment attachment);
  void SetLease(Attachment attachment, absl::Duration lease);
  void Detach(Attachment attachment);

  // Acks are durable before the reply, and with exactly-once delivery so is all else. The
  // deliveries of a partition that cannot be reached are among the refusals, and `failure` says
  // why.
  struct Settled {
    Refusals refusals;
    absl::Status failure;
  };
  void Settle(const stored::Resource& subscription, const Settlement& settlement,
              DeliveryRefs deliveries, absl::AnyInvocable<void(Settled)> reply);

  // The same, for a subscription without exactly-once delivery. A `lease` of zero is a nack.
  void Ack(const stored::Resource& subscription, DeliveryRefs deliveries, Done done);
  void ModifyLeases(const stored::Resource& subscription, DeliveryRefs deliveries,
                    absl::Duration lease, Done done);
  // Ends the leases of messages that reached nobody, so this counts as no attempt.
  void GiveBack(const stored::Resource& subscription, DeliveryRefs deliveries);

  // What PeekCall gives for each partition, from its offset in `from`.
  void Peek(const stored::Resource& subscription, const std::vector<Offset>& from, int64_t most,
            Reply<std::vector<FetchResult>> reply);

  // The publish time of the oldest unacked message.
  void FindOldest(const stored::Resource& subscription, Reply<std::optional<absl::Time>> reply);

  // Closes all receivers with `status`, and any that come later.
  void CloseAll(const absl::Status& status);

  ShardListener& relay() { return relay_; }

 private:
  class RoutedSource;

  // The dispatchers that one loop owns.
  struct Desk {
    struct Entry {
      ResourcePtr subscription;
      std::shared_ptr<Dispatcher> dispatcher;
    };

    Executor* loop;
    std::map<CursorId, Entry> entries{};
    absl::Status closed{};
  };

  Desk& DeskOf(CursorId subscription) { return desks_[Raw(subscription) % desks_.size()]; }

  // Runs work(dispatcher) on its loop, if the subscription has one.
  template <typename Work>
  void WithDispatcher(CursorId subscription, Work work);

  void OnNews(NodeId leader, wire::FeedNews news);
  void OnChanged(const ResourcePtr& resource);
  void OnDeleted(CursorId subscription);
  // Calls the method of each dispatcher that has a partition on the shard.
  void TellAll(GroupId shard, void (Dispatcher::*method)(uint32_t partition));
  void NoteUseRegularly(Desk& desk);

  const Shards& shards_;
  CatalogCalls& catalog_;
  Directory& directory_;
  const ClusterView& view_;
  const ClusterClock& clock_;
  FetchGate gate_;
  FeedRelay relay_;
  std::vector<Desk> desks_;
  std::atomic<uint64_t> last_receiver_;
};

}  // namespace tidings
