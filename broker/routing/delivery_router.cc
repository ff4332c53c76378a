#include "broker/routing/delivery_router.h"

#include <algorithm>

#include "broker/partition/entry.h"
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

auto FailureTo(Done done) {
  return [done = std::move(done)](const auto& settled) mutable { done(settled.failure); };
}

}  // namespace

absl::Status CheckReceiver(ReceiverKind kind, const stored::Resource& subscription) {
  return CheckReceiver(kind, IsPush(subscription.subscription()),
                       subscription.subscription().detached());
}

class DeliveryRouter::RoutedSource final : public PartitionSource {
 public:
  RoutedSource(DeliveryRouter& router, ResourcePtr subscription)
      : router_(router), subscription_(std::move(subscription)), feed_(FeedOf(*subscription_)) {}

  // The reply keeps the dispatcher alive, and so this.
  void Fetch(uint32_t partition, const FetchRequest& request, Reply<FetchResult> reply) override {
    const GroupId shard = ShardOf(*subscription_, partition);
    const NodeId self = NodeOf(router_.view_.self());
    const NodeId leader = router_.view_.LeaderOf(shard).value_or(self);
    Task fetch = [=, this, reply = std::move(reply)]() mutable {
      router_.shards_.Try(
          shard, FetchCall{feed_, request},
          ReplyOn(*router_.DeskOf(feed_.subscription).loop,
                  [=, this, reply = std::move(reply)](absl::StatusOr<FetchResult> result) mutable {
                    if (leader != self) router_.gate_.Leave(leader);
                    if (absl::IsNotFound(result.status())) router_.OnDeleted(feed_.subscription);
                    reply(std::move(result));
                  }));
    };
    leader == self ? fetch() : router_.gate_.Enter(leader, std::move(fetch));
  }

  void GiveBack(const Leased& leased) override {
    DeliveryRefs deliveries(leased.partition + 1);
    leased.ForEach(
        [&](const Record&, const DeliveryRef& delivery) { deliveries.back().push_back(delivery); });
    router_.GiveBack(*subscription_, std::move(deliveries));
  }

  // It is only a hint, so one try is enough.
  void OnStreamClosed(ReceiverId stream) override {
    for (const uint32_t shard : subscription_->placement().shards()) {
      router_.shards_.Try(GroupId{shard}, StreamClosedCall{{}, feed_, stream}, [](const auto&) {});
    }
  }

 private:
  DeliveryRouter& router_;
  const ResourcePtr subscription_;
  const FeedKey feed_;
};

DeliveryRouter::DeliveryRouter(const Parts& parts)
    : shards_(parts.shards),
      catalog_(parts.catalog),
      directory_(parts.directory),
      view_(parts.view),
      clock_(parts.clock),
      relay_(parts.links, std::bind_front(&DeliveryRouter::OnNews, this)),
      last_receiver_(parts.boot / kMaxNodes / 2 * kMaxNodes + Raw(parts.links.self())) {
  for (Executor* loop : parts.loops) desks_.push_back({loop});
  for (Desk& desk : desks_) NoteUseRegularly(desk);
  directory_.Listen(std::bind_front(&DeliveryRouter::OnChanged, this));
  parts.view.Listen([this](GroupId shard) { TellAll(shard, &Dispatcher::OnNewLeader); });
  parts.links.Listen([this](NodeId node, LinkEvent) {
    for (uint32_t shard = 1; shard <= view_.shards(); ++shard) {
      if (view_.LeaderOf(GroupId{shard}) == node) TellAll(GroupId{shard}, &Dispatcher::OnGap);
    }
  });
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
  return {CursorId{subscription.id()}, ReceiverId{last_receiver_ += kMaxNodes}};
}

void DeliveryRouter::Attach(Attachment attachment, ResourcePtr subscription,
                            std::shared_ptr<Receiver> receiver, const ReceiverOptions& options) {
  Desk& desk = DeskOf(attachment.subscription);
  // Only a push that succeeds counts as use.
  if (options.kind != ReceiverKind::kPush) directory_.NoteUse(NameOf(*subscription), clock_.Now());
  desk.loop->Post([this, &desk, attachment, subscription = std::move(subscription),
                   receiver = std::move(receiver), options] {
    if (!desk.closed.ok()) return receiver->Close(desk.closed);
    // It may have changed since the caller looked, and OnChanged may have come and gone.
    const ResourcePtr current =
        directory_.Find(ResourceKind::kSubscription, NameOf(*subscription)).value_or(subscription);
    if (const absl::Status status = CheckReceiver(options.kind, *current); !status.ok()) {
      return receiver->Close(status);
    }
    Desk::Entry& entry = desk.entries[attachment.subscription];
    if (!entry.dispatcher) {
      entry = {current->id() == subscription->id() ? current : subscription,
               std::make_shared<Dispatcher>(
                   *desk.loop, std::make_unique<RoutedSource>(*this, subscription),
                   subscription->placement().shards_size(),
                   subscription->subscription().enable_message_ordering())};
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

void DeliveryRouter::Settle(const stored::Resource& subscription, const Settlement& settlement,
                            DeliveryRefs deliveries, absl::AnyInvocable<void(Settled)> reply) {
  const auto parts = std::make_shared<std::vector<Refusals>>(deliveries.size());
  Join join([parts, reply = std::move(reply)](const absl::Status& status) mutable {
    Settled settled{{}, status};
    for (const Refusals& part : *parts)
      std::ranges::copy(part, std::back_inserter(settled.refusals));
    reply(std::move(settled));
  });
  for (uint32_t partition = 0; partition < deliveries.size(); ++partition) {
    const size_t count = deliveries[partition].size();
    if (count == 0) continue;
    auto part = std::make_shared<const std::vector<DeliveryRef>>(std::move(deliveries[partition]));
    shards_.Insist(ShardOf(subscription, partition),
                   SettleCall{FeedOf(subscription), settlement, std::move(part)},
                   [=, done = join.Add()](absl::StatusOr<Refusals> refusals) mutable {
                     Refusals& into = (*parts)[partition];
                     if (refusals.ok()) into = std::move(*refusals);
                     for (uint32_t i = 0; !refusals.ok() && i < count; ++i) {
                       into.push_back({partition, i, RefusalCause::kUnavailable});
                     }
                     done(refusals.status());
                   });
  }
}

void DeliveryRouter::Ack(const stored::Resource& subscription, DeliveryRefs deliveries, Done done) {
  Settle(subscription, {Settlement::Kind::kAck}, std::move(deliveries), FailureTo(std::move(done)));
}

void DeliveryRouter::ModifyLeases(const stored::Resource& subscription, DeliveryRefs deliveries,
                                  absl::Duration lease, Done done) {
  Settle(subscription, {Settlement::Kind::kSetDeadline, lease}, std::move(deliveries),
         FailureTo(std::move(done)));
}

void DeliveryRouter::GiveBack(const stored::Resource& subscription, DeliveryRefs deliveries) {
  Settle(subscription, {Settlement::Kind::kGiveBack}, std::move(deliveries), [](const Settled&) {});
}

void DeliveryRouter::Peek(const stored::Resource& subscription, const std::vector<Offset>& from,
                          int64_t most, Reply<std::vector<FetchResult>> reply) {
  const auto parts = std::make_shared<std::vector<FetchResult>>(from.size());
  Join join([parts, reply = std::move(reply)](const absl::Status& status) mutable {
    status.ok() ? reply(std::move(*parts)) : reply(status);
  });
  for (size_t partition = 0; partition < from.size(); ++partition) {
    shards_.Insist(ShardOf(subscription, partition),
                   PeekCall{FeedOf(subscription), from[partition], most},
                   [parts, partition, done = join.Add()](absl::StatusOr<FetchResult> part) mutable {
                     if (part.ok()) (*parts)[partition] = std::move(*part);
                     done(part.status());
                   });
  }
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
    shards_.Insist(ShardOf(subscription, partition), FindOldestCall{{}, FeedOf(subscription)},
                   [times, partition, done = join.Add()](const auto& micros) mutable {
                     if (micros.value_or(0) != 0)
                       (*times)[partition] = absl::FromUnixMicros(*micros);
                     done(micros.status());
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

void DeliveryRouter::OnNews(NodeId leader, wire::FeedNews news) {
  const CursorId subscription{news.subscription()};
  if (news.deleted()) return OnDeleted(subscription);
  Desk& desk = DeskOf(subscription);
  desk.loop->Post([=, this, &desk, news = std::move(news)] {
    const auto it = desk.entries.find(subscription);
    if (it == desk.entries.end()) return;
    const GroupId shard = ShardOf(*it->second.subscription, news.partition());
    if (view_.LeaderOf(shard) == leader) it->second.dispatcher->OnNews(news);
  });
}

void DeliveryRouter::OnChanged(const ResourcePtr& resource) {
  if (!resource->has_subscription()) return;
  Desk& desk = DeskOf(CursorId{resource->id()});
  desk.loop->Post([&desk, resource] {
    const auto it = desk.entries.find(CursorId{resource->id()});
    if (it == desk.entries.end()) return;
    it->second.subscription = resource;
    it->second.dispatcher->Close([&](ReceiverKind kind) { return CheckReceiver(kind, *resource); });
  });
}

void DeliveryRouter::OnDeleted(CursorId subscription) {
  Desk& desk = DeskOf(subscription);
  desk.loop->Post([this, &desk, subscription] {
    const auto gone = desk.entries.extract(subscription);
    if (!gone) return;
    catalog_.ExplainMissing(
        gone.mapped().subscription,
        ReplyOn(*desk.loop, [dispatcher = gone.mapped().dispatcher](const auto& why) {
          dispatcher->CloseAll(why);
        }));
  });
}

void DeliveryRouter::TellAll(GroupId shard, void (Dispatcher::*method)(uint32_t partition)) {
  for (Desk& desk : desks_) {
    desk.loop->Post([&desk, shard, method] {
      for (auto& [id, entry] : desk.entries) {
        const auto& shards = entry.subscription->placement().shards();
        const auto it = std::ranges::find(shards, Raw(shard));
        if (it != shards.end()) (*entry.dispatcher.*method)(it - shards.begin());
      }
    });
  }
}

// An open stream keeps its subscription from expiring.
void DeliveryRouter::NoteUseRegularly(Desk& desk) {
  desk.loop->PostAfter(kNoteUseInterval, [this, &desk] {
    std::erase_if(desk.entries,
                  [](const auto& item) { return !item.second.dispatcher->has_receivers(); });
    for (const auto& [id, entry] : desk.entries) {
      if (IsPush(entry.subscription->subscription())) continue;
      directory_.NoteUse(NameOf(*entry.subscription), clock_.Now());
    }
    NoteUseRegularly(desk);
  });
}

}  // namespace tidings
