#pragma once

#include <deque>
#include <optional>

#include "broker/feed/lineup.h"

namespace tidings {

// For a subscription without ordering: oldest first, taking turns with those that came back.
// A unit of share is a message.
class PlainLineup final : public Lineup {
 public:
  explicit PlainLineup(const FeedState& feed) : feed_(feed) {}

  int64_t Available() override;
  void HandOut(Handout& handout) override;
  void PutBack(Offset offset) override;
  ReadAhead ReadAheadOf(Offset first, ReceiverId receiver) override;

 private:
  std::optional<Offset> Peek();

  const FeedState& feed_;
  // Every waiting message before `next_` is in `returned_`, which may also hold others.
  Offset next_ = 0;
  std::deque<Offset> returned_;
  // It alternates, or a message that is always nacked could keep new ones out.
  bool returned_first_ = true;
};

}  // namespace tidings
