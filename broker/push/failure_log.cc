#include "broker/push/failure_log.h"

#include <utility>

#include "broker/push/push_request.h"
#include "broker/push/verdict.h"
#include "common/log.h"

namespace tidings {
namespace {

constexpr absl::Duration kWarningInterval = absl::Minutes(1);

std::string Cause(const HttpOutcome& outcome) {
  if (outcome.kind != HttpOutcome::Kind::kAnswered) return outcome.error;
  return absl::StrCat("it answered ", outcome.status,
                      outcome.status / 100 == 3
                          ? ", and redirects are not followed; set push_endpoint to the final URL"
                          : "; only 102, 200, 201, 202 and 204 ack");
}

}  // namespace

void FailureLog::Note(const pubsub::Subscription& subscription, const HttpOutcome& outcome,
                      absl::Duration now) {
  const std::string& endpoint = subscription.push_config().push_endpoint();
  if (VerdictOn(outcome) == Verdict::kAcked) {
    if (!std::exchange(warned_, false)) return;
    return LogInfo("a push endpoint acks again",
                   {{"subscription", subscription.name()}, {"endpoint", OriginOf(endpoint)}});
  }
  ++failures_;
  if (now < next_warning_) return;
  next_warning_ = now + kWarningInterval;
  warned_ = true;
  LogWarning("a push failed", {{"subscription", subscription.name()},
                               {"endpoint", OriginOf(endpoint)},
                               {"error", Cause(outcome)},
                               {"failures", std::exchange(failures_, 0)}});
}

}  // namespace tidings
