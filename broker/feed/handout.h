#pragma once

#include <memory>
#include <optional>

#include "broker/feed/delivery.h"
#include "broker/feed/feed_state.h"

namespace tidings {

// Leases messages into the result of one fetch, for as long as they fit.
class Handout {
 public:
  Handout(FeedState& feed, const FetchRequest& request, absl::Duration now, uint64_t generation,
          FetchResult& result);

  // Returns the message's size. Without one, the handout is over and the message is not leased.
  std::optional<uint32_t> Add(Offset offset, uint64_t key = 0, uint64_t gap = 0);

  bool is_over() const;
  const FetchRequest& request() const { return request_; }

  uint64_t generation() const { return result_.leased.generation; }

  // What is left of the request's share.
  int64_t share() const { return request_.share - result_.share_used; }
  void UseShare() { ++result_.share_used; }

  // Completes the result. If it stopped at a message that is not in memory, returns its offset.
  std::optional<Offset> Finish();

 private:
  bool FindRecord(Offset offset);

  FeedState& feed_;
  const FetchRequest& request_;
  const absl::Duration deadline_;
  FetchResult& result_;
  int64_t room_;
  std::shared_ptr<const Record> record_;
  std::optional<Offset> missing_;
  bool is_stopped_ = false;
};

}  // namespace tidings
