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

// An ack from before the latest seek is void, so only those of the highest epoch can count.
Payload AckEntry(FeedKey feed, const std::vector<DeliveryRef>& deliveries) {
  stored::ShardEntry entry;
  entry.set_topic(Raw(feed.topic));
  stored::Ack& ack = *entry.mutable_ack();
  ack.set_cursor(Raw(feed.subscription));
  ack.set_epoch(std::ranges::max(deliveries, {}, &DeliveryRef::epoch).epoch);
  AckBuilder builder;
  for (const DeliveryRef& delivery : deliveries) {
    if (delivery.epoch == ack.epoch()) builder.Add(ack, delivery.offset, delivery.size);
  }
  return EncodeEntry(entry);
}

// Makes the call make_call(deliveries) to each partition that has deliveries.
template <typename MakeCall>
void Scatter(const Shards& shards, const stored::Resource& subscription, DeliveryRefs deliveries,
             Done done, MakeCall make_call) {
  Join join(std::move(done));
  for (size_t partition = 0; partition < deliveries.size(); ++partition) {
    if (deliveries[partition].empty()) continue;
    shards.Insist(ShardOf(subscription, partition), make_call(std::move(deliveries[partition])),
                  StatusTo(join.Add()));
  }
}

}  // namespace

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
    router_.ModifyLeases(*subscription_, std::move(deliveries), absl::ZeroDuration(),
                         [](const absl::Status&) {});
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
  directory_.NoteUse(NameOf(*subscription), clock_.Now());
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
  Scatter(shards_, subscription, std::move(deliveries), std::move(done), [&](const auto& part) {
    return ProposeCall{{}, AckEntry(FeedOf(subscription), part)};
  });
}

void DeliveryRouter::ModifyLeases(const stored::Resource& subscription, DeliveryRefs deliveries,
                                  absl::Duration lease, Done done) {
  Scatter(shards_, subscription, std::move(deliveries), std::move(done), [&](auto part) {
    auto shared = std::make_shared<const std::vector<DeliveryRef>>(std::move(part));
    return SetLeaseCall{{}, FeedOf(subscription), std::move(shared), lease};
  });
}

void DeliveryRouter::GiveBack(const stored::Resource& subscription, DeliveryRefs deliveries) {
  ModifyLeases(subscription, std::move(deliveries), absl::ZeroDuration(), [](const auto&) {});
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
      directory_.NoteUse(NameOf(*entry.subscription), clock_.Now());
    }
    NoteUseRegularly(desk);
  });
}

}  // namespace tidings
