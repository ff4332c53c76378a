#include "broker/feed/plain_lineup.h"

#include <algorithm>

namespace tidings {

int64_t PlainLineup::Available() {
  if (!feed_.CanLease() || !Peek()) return 0;
  const uint64_t ready = feed_.partition.UnackedMessages(feed_.cursor) - feed_.delays.size();
  return static_cast<int64_t>(std::min(ready, feed_.limits.leases) - feed_.leases.size());
}

void PlainLineup::HandOut(Handout& handout) {
  bool gave_any = false;
  bool gave_new = false;
  while (handout.share() > 0 && !handout.is_over()) {
    const std::optional<Offset> offset = Peek();
    if (!offset || !handout.Add(*offset)) break;
    if (offset == next_) {
      ++next_;
      gave_new = true;
    }
    handout.UseShare();
    gave_any = true;
  }
  if (gave_any) returned_first_ = gave_new;
}

void PlainLineup::PutBack(Offset offset) {
  if (offset < next_) returned_.push_back(offset);
}

ReadAhead PlainLineup::ReadAheadOf(Offset first, ReceiverId /*receiver*/) {
  if (first == next_) return ReadAheadOfUnacked(feed_.cursor.acked);
  const auto count = std::min<ptrdiff_t>(std::ssize(returned_), 1000);
  return ReadAheadOfList({returned_.begin(), returned_.begin() + count});
}

std::optional<Offset> PlainLineup::Peek() {
  while (!returned_.empty() && !feed_.IsWaiting(returned_.front())) returned_.pop_front();
  if (!returned_.empty() && returned_first_) return returned_.front();

  next_ = feed_.cursor.acked.NextAbsent(next_);
  while (next_ < feed_.untouched_from && !feed_.IsWaiting(next_)) {
    next_ = feed_.cursor.acked.NextAbsent(next_ + 1);
  }
  const bool has_room = returned_.size() + feed_.delays.size() < feed_.limits.set_aside;
  if (next_ < feed_.partition.state.end() && has_room) return next_;
  return returned_.empty() ? std::nullopt : std::optional(returned_.front());
}

}  // namespace tidings
