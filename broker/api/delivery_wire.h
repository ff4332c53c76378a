#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "broker/routing/ack_id.h"
#include "broker/routing/delivery_router.h"
#include "google/protobuf/repeated_ptr_field.h"

namespace tidings {

// The received_messages field of a PullResponse or a StreamingPullResponse. The stored bytes are
// copied in as they are, and the id and time follow them.
std::string EncodeReceivedMessages(uint64_t cluster_id, CursorId subscription,
                                   const std::vector<Leased>& messages);

// Sorts a request's ack ids by partition, and leaves out those of other subscriptions. A malformed
// one is INVALID_ARGUMENT, which names `field`.
class AckIdReader {
 public:
  using AckIds = google::protobuf::RepeatedPtrField<std::string>;

  AckIdReader(uint64_t cluster_id, const stored::Resource& subscription)
      : codec_(cluster_id), subscription_(subscription) {}

  absl::Status Read(absl::string_view field, const AckIds& ids, int index, DeliveryRefs& into);
  absl::StatusOr<DeliveryRefs> ReadAll(absl::string_view field, const AckIds& ids);

  // It may be a later one of the same name, which this broker has yet to hear of.
  bool has_seen_later_subscription() const { return has_seen_later_subscription_; }

 private:
  AckIdCodec codec_;
  const stored::Resource& subscription_;
  bool has_seen_later_subscription_ = false;
};

}  // namespace tidings
