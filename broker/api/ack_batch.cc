#include "broker/api/ack_batch.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "broker/runtime/join.h"
#include "common/quote.h"
#include "google/rpc/error_details.pb.h"

namespace tidings {
namespace {

constexpr size_t kEntryOverheadBytes = 6;

// Clients retry those that start with TRANSIENT_.
const char* NameOf(RefusalCause cause) {
  if (cause == RefusalCause::kInvalid) return "PERMANENT_FAILURE_INVALID_ACK_ID";
  return cause == RefusalCause::kUnordered ? "TRANSIENT_FAILURE_UNORDERED_ACK_ID"
                                           : "TRANSIENT_FAILURE_UNAVAILABLE";
}

}  // namespace

absl::Status AckOutcome::ToStatus(size_t room_for_details) const {
  const int64_t invalid = std::ranges::count(ids, RefusalCause::kInvalid, &Id::refusal);
  const int64_t unordered = std::ranges::count(ids, RefusalCause::kUnordered, &Id::refusal);
  if (!is_exactly_once || invalid + unordered == 0) return failure;

  google::rpc::ErrorInfo info;
  info.set_reason("EXACTLY_ONCE_ACKID_FAILURE");
  info.set_domain("pubsub.googleapis.com");
  size_t bytes = 0;
  const auto list = [&](bool permanent) {
    for (const Id& id : ids) {
      if (!id.refusal || (id.refusal == RefusalCause::kInvalid) != permanent) continue;
      const absl::string_view name = NameOf(*id.refusal);
      bytes += id.text.size() + name.size() + kEntryOverheadBytes;
      if (bytes <= room_for_details) (*info.mutable_metadata())[id.text] = std::string(name);
    }
    return bytes <= room_for_details;
  };
  // A caller with little room gives the ids that are not listed the call's code, so that has to
  // make it retry if any of those is worth it.
  const bool lists_all_transient = list(/*permanent=*/false);
  if (!lists_all_transient) {
    info.clear_metadata();
    bytes = 0;
  }
  list(/*permanent=*/true);

  const bool is_final = invalid > 0 && lists_all_transient;
  absl::Status status(
      is_final ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kAborted,
      is_final || unordered == 0
          ? absl::StrCat(invalid, " of ", ids.size(),
                         " ack ids are invalid: with exactly-once delivery, only a message's "
                         "newest id works, and only until its deadline")
          : absl::StrCat(
                unordered, " of ", ids.size(),
                " acks are ahead of an earlier message of their ordering key; ack that first"));
  status.SetPayload("type.googleapis.com/google.rpc.ErrorInfo",
                    absl::Cord(info.SerializeAsString()));
  return status;
}

pubsub::StreamingPullResponse AckOutcome::ToConfirmation() const {
  pubsub::StreamingPullResponse response;
  const auto confirm = [](const Id& id, auto& confirmation) {
    if (!id.refusal) return confirmation.add_ack_ids(id.text);
    if (id.refusal == RefusalCause::kInvalid) return confirmation.add_invalid_ack_ids(id.text);
    confirmation.add_temporary_failed_ack_ids(id.text);
  };
  for (const Id& id : ids) {
    if (!is_ack) {
      confirm(id, *response.mutable_modify_ack_deadline_confirmation());
    } else if (id.refusal == RefusalCause::kUnordered) {
      response.mutable_acknowledge_confirmation()->add_unordered_ack_ids(id.text);
    } else {
      confirm(id, *response.mutable_acknowledge_confirmation());
    }
  }
  return response;
}

AckBatch::AckBatch(Node& node, ResourcePtr subscription, Settlement settlement)
    : node_(node),
      subscription_(std::move(subscription)),
      settlement_(settlement),
      codec_(node.cluster_id()),
      deliveries_(subscription_->placement().shards_size()),
      places_(deliveries_.size()) {}

absl::Status AckBatch::Add(absl::string_view field, int index, std::string id) {
  const std::optional<AckId> decoded = codec_.Decode(id);
  AckOutcome::Id& added = ids_.emplace_back(AckOutcome::Id{std::move(id), RefusalCause::kInvalid});
  if (!decoded) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, "[", index, "] is ", Quote(added.text),
                     "; it must be the ack_id of a message that this broker delivered"));
  }
  has_seen_later_subscription_ |= Raw(decoded->subscription) > subscription_->id();
  if (Raw(decoded->subscription) == subscription_->id() &&
      decoded->partition < deliveries_.size()) {
    added.refusal.reset();
    deliveries_[decoded->partition].push_back(decoded->delivery);
    places_[decoded->partition].push_back(ids_.size() - 1);
  }
  return absl::OkStatus();
}

void AckBatch::Settle(absl::AnyInvocable<void(const AckOutcome&)> reply) && {
  const auto outcome = std::make_shared<AckOutcome>(
      AckOutcome{settlement_.kind == Settlement::Kind::kAck,
                 subscription_->subscription().enable_exactly_once_delivery(),
                 std::move(ids_),
                 {}});
  Join join([outcome, reply = std::move(reply)](const absl::Status& remade) mutable {
    if (!remade.ok()) {
      outcome->failure = remade;
      for (AckOutcome::Id& id : outcome->ids) {
        if (id.refusal) id.refusal = RefusalCause::kUnavailable;
      }
    }
    reply(*outcome);
  });
  if (has_seen_later_subscription_) node_.catalog_calls().CheckNotRemade(subscription_, join.Add());
  node_.deliveries().Settle(
      *subscription_, settlement_, std::move(deliveries_),
      [outcome, places = std::move(places_), done = join.Add()](const auto& settled) mutable {
        outcome->failure = settled.failure;
        for (const Refusal& refusal : settled.refusals) {
          outcome->ids[places[refusal.partition][refusal.index]].refusal = refusal.cause;
          // The partitions hear of a change before this broker does.
          outcome->is_exactly_once |= refusal.cause != RefusalCause::kUnavailable;
        }
        done(absl::OkStatus());
      });
}

}  // namespace tidings
