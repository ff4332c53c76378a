#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "broker/rules/pubsub.h"

// Rules for the requests that subscribers send. None of them looks inside an ack id.

namespace tidings {

absl::Status CheckPull(const pubsub::PullRequest& request);
absl::Status CheckAcknowledge(const pubsub::AcknowledgeRequest& request);
absl::Status CheckModifyAckDeadline(const pubsub::ModifyAckDeadlineRequest& request);

absl::Status CheckFirstStreamRequest(const pubsub::StreamingPullRequest& request);

// `subscription` is the one that the stream's first request named.
absl::Status CheckLaterStreamRequest(const pubsub::StreamingPullRequest& request,
                                     absl::string_view subscription);

}  // namespace tidings
