#pragma once

#include <functional>

#include "broker/feed/delivery.h"
#include "broker/peers/links.h"

namespace tidings {

// Takes what a partition's leader has to tell subscribers to the brokers that have them, this one
// included. Thread-safe.
class FeedRelay final : public ShardListener {
 public:
  // Gets the news for this broker, on any thread.
  using Reader = std::function<void(NodeId leader, wire::FeedNews)>;

  FeedRelay(Links& links, Reader reader);

  void OnAvailable(NodeId reader, CursorId subscription, uint32_t partition,
                   int64_t messages) override;
  void OnReserved(CursorId subscription, uint32_t partition, ReceiverId receiver) override;
  void OnOutstanding(CursorId subscription, uint32_t partition,
                     const Outstanding& changed) override;
  void OnRestated(NodeId reader, CursorId subscription, uint32_t partition,
                  const Outstanding& all) override;
  void OnDeleted(NodeId reader, CursorId subscription) override;

 private:
  void Tell(NodeId node, CursorId subscription, uint32_t partition, wire::FeedNews news);

  Links& links_;
  const Reader reader_;
};

}  // namespace tidings
