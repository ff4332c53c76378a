#include "broker/routing/feed_relay.h"

#include <map>

namespace tidings {
namespace {

std::map<NodeId, wire::FeedNews> ByBroker(const Outstanding& amounts) {
  std::map<NodeId, wire::FeedNews> news;
  for (const auto& [receiver, amount] : amounts) {
    wire::Outstanding& outstanding = *news[BrokerOf(receiver)].add_outstanding();
    outstanding.set_receiver(Raw(receiver));
    outstanding.set_messages(amount.messages);
    outstanding.set_bytes(amount.bytes);
  }
  return news;
}

}  // namespace

FeedRelay::FeedRelay(Links& links, Reader reader) : links_(links), reader_(std::move(reader)) {
  links.Handle(wire::FEED_NEWS, [this](const Links::Sender& sender, const Parcel& parcel, auto) {
    reader_(NodeOf(sender.member), parcel.As<wire::FeedNews>());
  });
}

void FeedRelay::OnAvailable(NodeId reader, CursorId subscription, uint32_t partition,
                            int64_t messages) {
  wire::FeedNews news;
  news.set_available(messages);
  Tell(reader, subscription, partition, std::move(news));
}

void FeedRelay::OnReserved(CursorId subscription, uint32_t partition, ReceiverId receiver) {
  wire::FeedNews news;
  news.set_reserved_for(Raw(receiver));
  Tell(BrokerOf(receiver), subscription, partition, std::move(news));
}

void FeedRelay::OnOutstanding(CursorId subscription, uint32_t partition,
                              const Outstanding& changed) {
  for (auto& [node, news] : ByBroker(changed)) Tell(node, subscription, partition, std::move(news));
}

void FeedRelay::OnRestated(NodeId reader, CursorId subscription, uint32_t partition,
                           const Outstanding& all) {
  wire::FeedNews news = ByBroker(all)[reader];
  news.set_lists_all(true);
  Tell(reader, subscription, partition, std::move(news));
}

void FeedRelay::OnDeleted(NodeId reader, CursorId subscription) {
  wire::FeedNews news;
  news.set_deleted(true);
  Tell(reader, subscription, 0, std::move(news));
}

void FeedRelay::Tell(NodeId node, CursorId subscription, uint32_t partition, wire::FeedNews news) {
  news.set_subscription(Raw(subscription));
  news.set_partition(partition);
  if (node == links_.self()) return reader_(node, std::move(news));
  links_.Send(node, wire::FEED_NEWS, {}, Parcel::Of(news));
}

}  // namespace tidings
