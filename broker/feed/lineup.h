#pragma once

#include <cstdint>

#include "broker/feed/handout.h"
#include "broker/feed/read_ahead.h"

namespace tidings {

// Decides which of a feed's waiting messages go out next.
class Lineup {
 public:
  virtual ~Lineup() = default;

  // About how much any receiver could take, in the units of a share. With more than 0, a fetch
  // gets something or brings that closer.
  virtual int64_t Available() = 0;

  virtual void HandOut(Handout& handout) = 0;

  // A message that is not ordered waits again.
  virtual void PutBack(Offset offset) = 0;

  // What is worth reading from disk along with `first`, which the receiver is to get next.
  virtual ReadAhead ReadAheadOf(Offset first, ReceiverId receiver) = 0;
};

}  // namespace tidings
