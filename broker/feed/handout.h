#pragma once

#include <memory>
#include <optional>

#include "broker/feed/delivery.h"
#include "broker/feed/feed_state.h"

namespace tidings {

// Leases messages into the result of one fetch, for as long as they fit.
class Handout {
 public:
  // A message that it has stopped at.
  struct Obstacle {
    Offset offset;
    uint64_t key;
    uint32_t size = 0;  // Unless it is not in memory.
  };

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

  // The one that the filter refuses, if any.
  const std::optional<Obstacle>& unmatched() const { return unmatched_; }

  // Completes the result. Returns the one that is not in memory, if any.
  std::optional<Obstacle> Finish();

 private:
  bool FindRecord(Offset offset, uint64_t key);

  FeedState& feed_;
  const FetchRequest& request_;
  const absl::Duration deadline_;
  FetchResult& result_;
  int64_t room_;
  std::shared_ptr<const Record> record_;
  std::optional<Obstacle> missing_;
  std::optional<Obstacle> unmatched_;
  bool is_stopped_ = false;
};

}  // namespace tidings
