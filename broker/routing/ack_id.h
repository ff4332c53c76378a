#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "broker/feed/delivery.h"

namespace tidings {

// All that it takes to ack one delivery, so that it works on any connection and after a restart.
struct AckId {
  CursorId subscription;
  uint32_t partition;
  DeliveryRef delivery;
};

// Ack ids as text: a letter, then URL-safe base64. Their checksum is keyed by the cluster, so one
// that is mangled or from elsewhere is not taken for another. Not thread-safe; cheap to make.
class AckIdCodec {
 public:
  explicit AckIdCodec(uint64_t cluster_id) : cluster_id_(cluster_id) {}

  // Valid until the next call.
  absl::string_view Encode(const AckId& id);
  std::optional<AckId> Decode(absl::string_view text);

 private:
  uint32_t Checksum(absl::string_view fields) const;

  uint64_t cluster_id_;
  std::string buffer_;
};

}  // namespace tidings
