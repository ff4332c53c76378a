#include "broker/rules/delivery_rules.h"

#include <cstddef>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "broker/rules/bad_field.h"
#include "broker/rules/names.h"
#include "broker/rules/time_rules.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr size_t kMaxAckRequestBytes = 512 << 10;

absl::Status CheckSubscription(absl::string_view name) {
  return CheckName(ResourceKind::kSubscription, "subscription", name);
}

template <typename Request>
absl::Status CheckAckIdsRequest(const Request& request) {
  RETURN_IF_ERROR(CheckSubscription(request.subscription()));
  if (request.ack_ids().empty())
    return BadField("ack_ids", "empty", "it must have at least one id");
  if (const size_t bytes = request.ByteSizeLong(); bytes > kMaxAckRequestBytes) {
    return BadField("the request's size", bytes,
                    "it must be at most 524288 bytes, so split ack_ids over several requests");
  }
  return absl::OkStatus();
}

absl::Status CheckLeaseSeconds(absl::string_view field, int seconds) {
  if (seconds >= 0 && seconds <= kMaxAckDeadlineSeconds) return absl::OkStatus();
  return BadField(field, seconds, "it must be from 1 to 600, or 0 to redeliver at once");
}

absl::Status CheckStreamDeadlineChanges(const pubsub::StreamingPullRequest& request) {
  if (request.modify_deadline_seconds_size() != request.modify_deadline_ack_ids_size()) {
    return BadField("the length of modify_deadline_seconds", request.modify_deadline_seconds_size(),
                    absl::StrCat("it must equal that of modify_deadline_ack_ids, which is ",
                                 request.modify_deadline_ack_ids_size()));
  }
  for (const int seconds : request.modify_deadline_seconds()) {
    RETURN_IF_ERROR(CheckLeaseSeconds("a value in modify_deadline_seconds", seconds));
  }
  return absl::OkStatus();
}

absl::Status CheckLeftOut(absl::string_view field, int64_t value) {
  if (value == 0) return absl::OkStatus();
  return BadField(field, value, "only a stream's first request may set it");
}

}  // namespace

absl::Status CheckPull(const pubsub::PullRequest& request) {
  RETURN_IF_ERROR(CheckSubscription(request.subscription()));
  if (request.max_messages() < 1) {
    return BadField("max_messages", request.max_messages(), "it must be at least 1");
  }
  return absl::OkStatus();
}

absl::Status CheckAcknowledge(const pubsub::AcknowledgeRequest& request) {
  return CheckAckIdsRequest(request);
}

absl::Status CheckModifyAckDeadline(const pubsub::ModifyAckDeadlineRequest& request) {
  RETURN_IF_ERROR(CheckAckIdsRequest(request));
  return CheckLeaseSeconds("ack_deadline_seconds", request.ack_deadline_seconds());
}

absl::Status CheckFirstStreamRequest(const pubsub::StreamingPullRequest& request) {
  RETURN_IF_ERROR(CheckSubscription(request.subscription()));
  if (!IsAckDeadline(request.stream_ack_deadline_seconds())) {
    return BadField("stream_ack_deadline_seconds", request.stream_ack_deadline_seconds(),
                    "a stream's first request must set it, from 10 to 600");
  }
  return CheckStreamDeadlineChanges(request);
}

absl::Status CheckLaterStreamRequest(const pubsub::StreamingPullRequest& request,
                                     absl::string_view subscription) {
  if (!request.subscription().empty() && request.subscription() != subscription) {
    return BadField("subscription", Quote(request.subscription()),
                    absl::StrCat("this stream reads ", Quote(subscription), ", so open another"));
  }
  if (const int seconds = request.stream_ack_deadline_seconds();
      seconds != 0 && !IsAckDeadline(seconds)) {
    return BadField("stream_ack_deadline_seconds", seconds,
                    "it must be from 10 to 600, or 0 to leave it unchanged");
  }
  RETURN_IF_ERROR(CheckLeftOut("max_outstanding_messages", request.max_outstanding_messages()));
  RETURN_IF_ERROR(CheckLeftOut("max_outstanding_bytes", request.max_outstanding_bytes()));
  RETURN_IF_ERROR(CheckLeftOut("protocol_version", request.protocol_version()));
  return CheckStreamDeadlineChanges(request);
}

}  // namespace tidings
