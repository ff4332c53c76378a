#pragma once

#include <cstdint>
#include <vector>

#include "broker/partition/offset_set.h"

namespace tidings {

// How often the delivery of each unacked message has failed. It is one compressed set for each
// count, so that a million failures take little memory and copying it is cheap.
class FailureCounts {
 public:
  static constexpr uint32_t kMost = 100;

  uint32_t Of(Offset offset) const;

  // Never lowers a count. Every message before `floor` is acked.
  void Raise(Offset offset, uint32_t failures, Offset floor);
  void ForgetBelow(Offset floor);

  // The set at index i has the messages that have failed more than i times.
  const std::vector<OffsetSet>& levels() const { return levels_; }
  std::vector<OffsetSet>& levels() { return levels_; }

 private:
  std::vector<OffsetSet> levels_;
};

}  // namespace tidings
