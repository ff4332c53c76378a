#pragma once

#include <algorithm>
#include <array>

#include "broker/push/http_client.h"

namespace tidings {

// What a request's outcome means for its message.
enum class Verdict {
  kAcked,
  kFailed,  // A delivery attempt.
  // No attempt, since the endpoint saw nothing.
  kAbsent,  // It may be starting.
  kBarred,  // Someone has to mend a certificate or a setting.
};

inline Verdict VerdictOn(const HttpOutcome& outcome) {
  using enum HttpOutcome::Kind;
  if (outcome.kind == kUnreachable) return Verdict::kAbsent;
  if (outcome.kind == kUntrusted || outcome.kind == kForbidden) return Verdict::kBarred;
  constexpr std::array kAcks{102, 200, 201, 202, 204};
  const bool acked = outcome.kind == kAnswered && std::ranges::count(kAcks, outcome.status) > 0;
  return acked ? Verdict::kAcked : Verdict::kFailed;
}

}  // namespace tidings
