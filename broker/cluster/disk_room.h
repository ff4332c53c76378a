#pragma once

#include <array>
#include <atomic>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "broker/storage/ids.h"

namespace tidings {

// Refuses publishes before the disk of any of their voters is full, so that acks and deletes can
// still free it. Thread-safe.
class DiskRoom {
 public:
  DiskRoom();

  // Taken before a disk is measured, so that a write is counted at least once.
  int64_t Mark() const { return answered_bytes_; }
  // The publishes that this broker leads may add `bytes` to that broker's disk, from `mark` on.
  void Allow(NodeId node, int64_t mark, int64_t bytes) { limits_[Raw(node)] = mark + bytes; }
  // A broker that is away holds nothing up.
  void Forget(NodeId node);

  // UNAVAILABLE, or else the caller owes a Release.
  absl::Status Admit(absl::Span<const MemberId> voters, int64_t bytes);
  void Release(int64_t bytes) { answered_bytes_ += bytes; }

 private:
  // Totals since the start. What is admitted and not yet answered may still need room.
  std::atomic<int64_t> admitted_bytes_ = 0;
  std::atomic<int64_t> answered_bytes_ = 0;
  std::array<std::atomic<int64_t>, kMaxNodes> limits_;
};

}  // namespace tidings
