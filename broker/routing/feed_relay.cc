#include "broker/routing/feed_relay.h"

#include <map>

namespace tidings {

FeedRelay::FeedRelay(Links& links, Reader reader) : links_(links), reader_(std::move(reader)) {
  links.Handle(wire::FEED_NEWS, [this](const auto&, const Parcel& parcel, auto) {
    reader_(parcel.As<wire::FeedNews>());
  });
}

void FeedRelay::OnAvailable(NodeId reader, CursorId subscription, uint32_t partition,
                            int64_t messages) {
  wire::FeedNews news;
  news.set_available(messages);
  Tell(reader, subscription, partition, std::move(news));
}

void FeedRelay::OnCredit(CursorId subscription, uint32_t partition, Credits credits) {
  credits.erase(ReceiverId::kNobody);
  std::map<NodeId, wire::FeedNews> by_node;
  for (const auto& [receiver, amount] : credits) {
    wire::FeedNews::Credit& credit = *by_node[BrokerOf(receiver)].add_credits();
    credit.set_receiver(Raw(receiver));
    credit.set_messages(amount.messages);
    credit.set_bytes(amount.bytes);
  }
  for (auto& [node, news] : by_node) Tell(node, subscription, partition, std::move(news));
}

void FeedRelay::OnDeleted(NodeId reader, CursorId subscription) {
  wire::FeedNews news;
  news.set_deleted(true);
  Tell(reader, subscription, 0, std::move(news));
}

void FeedRelay::Tell(NodeId node, CursorId subscription, uint32_t partition, wire::FeedNews news) {
  news.set_subscription(Raw(subscription));
  news.set_partition(partition);
  if (node == links_.self()) return reader_(std::move(news));
  links_.Send(node, wire::FEED_NEWS, {}, Parcel::Of(news));
}

}  // namespace tidings
