#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "broker/node/node.h"
#include "broker/routing/ack_id.h"
#include "google/protobuf/repeated_ptr_field.h"

namespace tidings {

using AckIds = google::protobuf::RepeatedPtrField<std::string>;

// What has become of a batch of ack ids.
struct AckOutcome {
  struct Id {
    std::string text;
    std::optional<RefusalCause> refusal;
  };

  bool is_ack = false;
  bool is_exactly_once = false;
  std::vector<Id> ids;   // Only exactly-once delivery reports on each.
  absl::Status failure;  // Why some could not be settled just now.

  // In the forms that Google's clients parse: for a unary call, and for a stream.
  absl::Status ToStatus(size_t room_for_details) const;
  pubsub::StreamingPullResponse ToConfirmation() const;
};

// The ack ids of one request that are all to be acked, or all to get the same deadline.
class AckBatch {
 public:
  AckBatch(Node& node, ResourcePtr subscription, Settlement settlement);

  // A malformed id is INVALID_ARGUMENT, which names its place in the request. It is invalid in the
  // outcome, as is one of another subscription.
  absl::Status Add(absl::string_view field, int index, std::string id);

  // `reply` may come on any thread.
  void Settle(absl::AnyInvocable<void(const AckOutcome&)> reply) &&;

 private:
  Node& node_;
  ResourcePtr subscription_;
  Settlement settlement_;
  AckIdCodec codec_;
  std::vector<AckOutcome::Id> ids_;
  // By partition: its deliveries, and the place of each in `ids_`.
  DeliveryRefs deliveries_;
  std::vector<std::vector<uint32_t>> places_;
  // It may be a later one of the same name, which this broker has yet to hear of.
  bool has_seen_later_subscription_ = false;
};

}  // namespace tidings
