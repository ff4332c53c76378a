#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "broker/routing/ack_id.h"

namespace tidings {

// The received_messages field of a PullResponse or a StreamingPullResponse. The stored bytes are
// copied in as they are, and the id and time follow them.
std::string EncodeReceivedMessages(uint64_t cluster_id, CursorId subscription,
                                   const std::vector<Leased>& messages);

// One entry of the messages field of a PeekResponse, likewise.
std::string EncodePeekedMessage(const Leased& part, const Record& record, Offset offset);

}  // namespace tidings
