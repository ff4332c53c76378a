#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/duration.pb.h"
#include "google/protobuf/timestamp.pb.h"

namespace tidings {

inline constexpr int kMinAckDeadlineSeconds = 10;
inline constexpr int kMaxAckDeadlineSeconds = 600;

// Whether a subscription or a stream may have this ack deadline.
inline bool IsAckDeadline(int seconds) {
  return seconds >= kMinAckDeadlineSeconds && seconds <= kMaxAckDeadlineSeconds;
}

// Checks the message_retention_duration of a topic or subscription.
absl::Status CheckRetention(const google::protobuf::Duration& retention);

// Checks the expiration_policy.ttl of a subscription that has this valid `retention`.
absl::Status CheckTtl(const google::protobuf::Duration& ttl,
                      const google::protobuf::Duration& retention);

// Checks the two backoffs of a retry policy.
absl::Status CheckBackoffs(const google::protobuf::Duration& minimum,
                           const google::protobuf::Duration& maximum);

absl::Status CheckTimestamp(absl::string_view field, const google::protobuf::Timestamp& time);

}  // namespace tidings
