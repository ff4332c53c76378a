#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "broker/peers/parcel.h"
#include "broker/runtime/executor.h"

namespace tidings {

// How long a call waits for its group to have a leader that this broker can reach.
inline constexpr absl::Duration kLeaderWait = absl::Seconds(5);

inline absl::Status NoLeader() { return Declined("no leader is known"); }

// What a client is told once a call has been declined for that long.
inline absl::Status GaveUp(const absl::Status& last) {
  if (!IsDeclined(last)) return last;
  return absl::UnavailableError(absl::StrCat("a majority of the brokers cannot be reached (",
                                             last.message(), "); try again"));
}

enum class Repeat {
  kIfDeclined,
  kIfUnavailableToo,  // For a call that does no harm if it is carried out twice.
};

// Calls attempt(reply) until a leader has answered or kLeaderWait has passed. The first attempt is
// made inside this call, and the others on `loop`.
template <typename Result, typename Attempt>
void UntilLed(Executor& loop, Repeat repeat, Attempt attempt, Reply<Result> reply) {
  struct State : std::enable_shared_from_this<State> {
    State(Executor& loop, Repeat repeat, Attempt attempt, Reply<Result> reply)
        : loop(loop), repeat(repeat), attempt(std::move(attempt)), reply(std::move(reply)) {}

    void Try() {
      attempt([self = this->shared_from_this()](absl::StatusOr<Result> result) {
        self->OnResult(std::move(result));
      });
    }

    void OnResult(absl::StatusOr<Result> result) {
      const bool may_repeat = IsDeclined(result.status()) || (repeat == Repeat::kIfUnavailableToo &&
                                                              absl::IsUnavailable(result.status()));
      if (!may_repeat) return reply(std::move(result));
      const absl::Duration waited = loop.Uptime() - started;
      if (waited >= kLeaderWait) return reply(GaveUp(result.status()));
      loop.PostAfter(std::clamp(waited / 8, absl::Milliseconds(2), absl::Milliseconds(100)),
                     [self = this->shared_from_this()] { self->Try(); });
    }

    Executor& loop;
    const Repeat repeat;
    Attempt attempt;
    Reply<Result> reply;
    const absl::Duration started = loop.Uptime();
  };
  std::make_shared<State>(loop, repeat, std::move(attempt), std::move(reply))->Try();
}

}  // namespace tidings
