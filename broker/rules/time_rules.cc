#include "broker/rules/time_rules.h"

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "broker/rules/bad_field.h"
#include "common/proto_time.h"
#include "common/status_macros.h"
#include "google/protobuf/util/time_util.h"

namespace tidings {
namespace {

using google::protobuf::Duration;
using google::protobuf::util::TimeUtil;

constexpr int32_t kMaxNanos = 999'999'999;
constexpr absl::Duration kMinRetention = absl::Minutes(10);
constexpr absl::Duration kMaxRetention = absl::Hours(31 * 24);
constexpr absl::Duration kMinTtl = absl::Hours(24);
constexpr absl::Duration kMaxBackoff = absl::Seconds(600);

std::string ShowParts(int64_t seconds, int32_t nanos) {
  return absl::StrCat("{seconds: ", seconds, ", nanos: ", nanos, "}");
}

absl::Status CheckDuration(absl::string_view field, const Duration& duration) {
  if (duration.seconds() >= 0 && duration.seconds() <= TimeUtil::kDurationMaxSeconds &&
      duration.nanos() >= 0 && duration.nanos() <= kMaxNanos) {
    return absl::OkStatus();
  }
  return BadField(field, ShowParts(duration.seconds(), duration.nanos()),
                  "it must be positive and under 10,000 years, with nanos from 0 to 999999999");
}

absl::Status CheckBackoff(absl::string_view field, const Duration& backoff) {
  RETURN_IF_ERROR(CheckDuration(field, backoff));
  if (FromProto(backoff) <= kMaxBackoff) return absl::OkStatus();
  return BadField(field, TimeUtil::ToString(backoff), "it must be from 0s to 600s, or left out");
}

}  // namespace

absl::Status CheckRetention(const Duration& retention) {
  constexpr absl::string_view kField = "message_retention_duration";
  RETURN_IF_ERROR(CheckDuration(kField, retention));
  if (FromProto(retention) < kMinRetention || FromProto(retention) > kMaxRetention) {
    return BadField(kField, TimeUtil::ToString(retention),
                    "it must be from 600s (10 minutes) to 2678400s (31 days), or left out");
  }
  return absl::OkStatus();
}

absl::Status CheckTtl(const Duration& ttl, const Duration& retention) {
  constexpr absl::string_view kField = "expiration_policy.ttl";
  RETURN_IF_ERROR(CheckDuration(kField, ttl));
  if (FromProto(ttl) < kMinTtl) {
    return BadField(kField, TimeUtil::ToString(ttl),
                    "it must be at least 86400s (1 day), or left out so as never to expire");
  }
  if (FromProto(ttl) < FromProto(retention)) {
    return BadField(kField, TimeUtil::ToString(ttl),
                    absl::StrCat("it must be at least message_retention_duration, which is ",
                                 TimeUtil::ToString(retention)));
  }
  return absl::OkStatus();
}

absl::Status CheckBackoffs(const Duration& minimum, const Duration& maximum) {
  RETURN_IF_ERROR(CheckBackoff("retry_policy.minimum_backoff", minimum));
  RETURN_IF_ERROR(CheckBackoff("retry_policy.maximum_backoff", maximum));
  if (FromProto(minimum) <= FromProto(maximum)) return absl::OkStatus();
  return BadField("retry_policy.minimum_backoff", TimeUtil::ToString(minimum),
                  absl::StrCat("set it to at most retry_policy.maximum_backoff, which is ",
                               TimeUtil::ToString(maximum)));
}

absl::Status CheckTimestamp(absl::string_view field, const google::protobuf::Timestamp& time) {
  if (time.seconds() >= TimeUtil::kTimestampMinSeconds &&
      time.seconds() <= TimeUtil::kTimestampMaxSeconds && time.nanos() >= 0 &&
      time.nanos() <= kMaxNanos) {
    return absl::OkStatus();
  }
  return BadField(field, ShowParts(time.seconds(), time.nanos()),
                  "it must lie in the years 1 to 9999, with nanos from 0 to 999999999");
}

}  // namespace tidings
