#include "broker/routing/delivery_router.h"

#include <algorithm>

#include "broker/runtime/join.h"

namespace tidings {
namespace {

constexpr absl::Duration kNoteUseInterval = absl::Minutes(10);

FeedKey FeedOf(const stored::Resource& subscription) {
  return {TopicOf(subscription), CursorId{subscription.id()}};
}

GroupId ShardOf(const stored::Resource& subscription, size_t partition) {
  return GroupId{subscription.placement().shards(static_cast<int>(partition))};
}

absl::Status Deleted(const stored::Resource& subscription) {
  return NotFound(ResourceKind::kSubscription, NameOf(subscription));
}

// Runs work(shard, feed, deliveries, done) for each partition that has deliveries.
template <typename Work>
void Scatter(const Shards& shards, const stored::Resource& subscription, DeliveryRefs deliveries,
             Done done, Work work) {
  Join join(std::move(done));
  for (size_t partition = 0; partition < deliveries.size(); ++partition) {
    if (deliveries[partition].empty()) continue;
    shards.Run(
        ShardOf(subscription, partition),
        [work, feed = FeedOf(subscription), part = std::move(deliveries[partition]),
         done = join.Add()](Shard& shard) mutable { work(shard, feed, part, std::move(done)); });
  }
}

}  // namespace

class DeliveryRouter::RoutedSource final : public PartitionSource {
 public:
  RoutedSource(DeliveryRouter& router, ResourcePtr subscription)
      : router_(router), subscription_(std::move(subscription)), feed_(FeedOf(*subscription_)) {}

  // The reply keeps the dispatcher alive, and so this.
  void Fetch(uint32_t partition, const FetchRequest& request, Reply<FetchResult> reply) override {
    Reply<FetchResult> reply_on_loop = [this, reply = std::move(reply)](auto result) mutable {
      if (absl::IsNotFound(result.status())) {
        router_.OnDeleted(feed_.subscription);
        result = Deleted(*subscription_);
      }
      router_.DeskOf(feed_.subscription)
          .loop->Post([result = std::move(result), reply = std::move(reply)]() mutable {
            reply(std::move(result));
          });
    };
    router_.shards_.Run(
        ShardOf(*subscription_, partition),
        [feed = feed_, request, reply = std::move(reply_on_loop)](Shard& shard) mutable {
          shard.feeds().Fetch(feed, request, std::move(reply));
        });
  }

  void GiveBack(const Leased& leased) override {
    DeliveryRefs deliveries(leased.partition + 1);
    leased.ForEach(
        [&](const Record&, const DeliveryRef& delivery) { deliveries.back().push_back(delivery); });
    router_.ModifyLeases(*subscription_, std::move(deliveries), absl::ZeroDuration(),
                         [](const absl::Status&) {});
  }

 private:
  DeliveryRouter& router_;
  const ResourcePtr subscription_;
  const FeedKey feed_;
};

DeliveryRouter::DeliveryRouter(const std::vector<Executor*>& loops, const Shards& shards,
                               Directory& directory)
    : shards_(shards), directory_(directory) {
  for (Executor* loop : loops) desks_.push_back({loop});
  for (Desk& desk : desks_) NoteUseRegularly(desk);
}

template <typename Work>
void DeliveryRouter::WithDispatcher(CursorId subscription, Work work) {
  Desk& desk = DeskOf(subscription);
  desk.loop->Post([&desk, subscription, work = std::move(work)] {
    const auto it = desk.entries.find(subscription);
    if (it != desk.entries.end()) work(*it->second.dispatcher);
  });
}

DeliveryRouter::Attachment DeliveryRouter::NewAttachment(const stored::Resource& subscription) {
  return {CursorId{subscription.id()}, ReceiverId{++last_receiver_}};
}

void DeliveryRouter::Attach(Attachment attachment, ResourcePtr subscription,
                            std::shared_ptr<Receiver> receiver, const ReceiverOptions& options) {
  Desk& desk = DeskOf(attachment.subscription);
  directory_.NoteUse(NameOf(*subscription), desk.loop->Now());
  desk.loop->Post([this, &desk, attachment, subscription = std::move(subscription),
                   receiver = std::move(receiver), options] {
    if (!desk.closed.ok()) return receiver->Close(desk.closed);
    Desk::Entry& entry = desk.entries[attachment.subscription];
    if (!entry.dispatcher) {
      entry = {subscription, std::make_shared<Dispatcher>(
                                 *desk.loop, std::make_unique<RoutedSource>(*this, subscription),
                                 subscription->placement().shards_size())};
    }
    entry.dispatcher->Attach(attachment.receiver, receiver, options);
  });
}

void DeliveryRouter::Resume(Attachment attachment) {
  WithDispatcher(attachment.subscription,
                 [=](Dispatcher& dispatcher) { dispatcher.Resume(attachment.receiver); });
}

void DeliveryRouter::SetLease(Attachment attachment, absl::Duration lease) {
  WithDispatcher(attachment.subscription,
                 [=](Dispatcher& dispatcher) { dispatcher.SetLease(attachment.receiver, lease); });
}

void DeliveryRouter::Detach(Attachment attachment) {
  WithDispatcher(attachment.subscription,
                 [=](Dispatcher& dispatcher) { dispatcher.Detach(attachment.receiver); });
}

void DeliveryRouter::Ack(const stored::Resource& subscription, DeliveryRefs deliveries, Done done) {
  Scatter(shards_, subscription, std::move(deliveries), std::move(done),
          [](Shard& shard, FeedKey feed, const auto& part, Done acked) {
            shard.Ack(feed, part, std::move(acked));
          });
}

void DeliveryRouter::ModifyLeases(const stored::Resource& subscription, DeliveryRefs deliveries,
                                  absl::Duration lease, Done done) {
  Scatter(shards_, subscription, std::move(deliveries), std::move(done),
          [lease](Shard& shard, FeedKey feed, const auto& part, Done modified) {
            shard.feeds().SetLease(feed, part, lease);
            modified(absl::OkStatus());
          });
}

void DeliveryRouter::FindOldest(const stored::Resource& subscription,
                                Reply<std::optional<absl::Time>> reply) {
  const size_t partitions = subscription.placement().shards_size();
  const auto times = std::make_shared<std::vector<absl::Time>>(partitions, absl::InfiniteFuture());
  Join join([times, reply = std::move(reply)](const absl::Status& status) mutable {
    if (!status.ok()) return reply(status);
    const absl::Time oldest = std::ranges::min(*times);
    reply(oldest == absl::InfiniteFuture() ? std::nullopt : std::optional(oldest));
  });
  for (size_t partition = 0; partition < partitions; ++partition) {
    Reply<Backlog> note = [times, partition, done = join.Add()](const auto& backlog) mutable {
      if (backlog.ok() && backlog->oldest) (*times)[partition] = *backlog->oldest;
      done(backlog.status());
    };
    shards_.Run(ShardOf(subscription, partition),
                [feed = FeedOf(subscription), note = std::move(note)](Shard& shard) mutable {
                  shard.backlogs().Measure(feed, std::move(note));
                });
  }
}

void DeliveryRouter::CloseAll(const absl::Status& status) {
  for (Desk& desk : desks_) {
    desk.loop->Post([&desk, status] {
      desk.closed = status;
      for (auto& [id, entry] : desk.entries) entry.dispatcher->CloseAll(status);
    });
  }
}

void DeliveryRouter::OnAvailable(CursorId subscription, uint32_t partition, int64_t messages) {
  WithDispatcher(subscription,
                 [=](Dispatcher& dispatcher) { dispatcher.OnAvailable(partition, messages); });
}

void DeliveryRouter::OnCredit(CursorId subscription, Credits credits) {
  WithDispatcher(subscription, [credits = std::move(credits)](Dispatcher& dispatcher) {
    dispatcher.OnCredit(credits);
  });
}

void DeliveryRouter::OnDeleted(CursorId subscription) {
  Desk& desk = DeskOf(subscription);
  desk.loop->Post([&desk, subscription] {
    if (auto gone = desk.entries.extract(subscription)) {
      gone.mapped().dispatcher->CloseAll(Deleted(*gone.mapped().subscription));
    }
  });
}

// An open stream keeps its subscription from expiring.
void DeliveryRouter::NoteUseRegularly(Desk& desk) {
  desk.loop->PostAfter(kNoteUseInterval, [this, &desk] {
    for (const auto& [id, entry] : desk.entries) {
      if (!entry.dispatcher->has_receivers()) continue;
      directory_.NoteUse(NameOf(*entry.subscription), desk.loop->Now());
    }
    NoteUseRegularly(desk);
  });
}

}  // namespace tidings
