#pragma once

#include <cstddef>
#include <cstdint>

namespace tidings::bench {

// A publisher and a subscriber for one kind of broker. It acks all that it receives, and reports
// each stage and any failure to the run's Ledger from a thread of its own.
class Driver {
 public:
  virtual ~Driver() = default;

  // Sends `count` messages, numbered from `first`, in one request. Does not wait for the answer.
  virtual void Publish(uint64_t first, size_t count) = 0;
};

}  // namespace tidings::bench
