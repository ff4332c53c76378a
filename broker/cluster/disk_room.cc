#include "broker/cluster/disk_room.h"

#include <limits>

#include "absl/strings/str_cat.h"

namespace tidings {

DiskRoom::DiskRoom() {
  for (uint32_t node = 0; node < kMaxNodes; ++node) Forget(NodeId{node});
}

void DiskRoom::Forget(NodeId node) { limits_[Raw(node)] = std::numeric_limits<int64_t>::max(); }

absl::Status DiskRoom::Admit(absl::Span<const MemberId> voters, int64_t bytes) {
  for (const MemberId voter : voters) {
    if (admitted_bytes_ < limits_[Raw(NodeOf(voter))]) continue;
    return absl::UnavailableError(
        absl::StrCat("broker ", Raw(NodeOf(voter)),
                     "'s disk is nearly full; ack or delete backlogs, or enlarge its volume"));
  }
  admitted_bytes_ += bytes;
  return absl::OkStatus();
}

}  // namespace tidings
