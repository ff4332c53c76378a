#include "operator/backlog/backlog_feed.h"

#include <utility>

#include "common/log.h"
#include "operator/loop/backoff.h"
#include "operator/loop/clock.h"

namespace tidings {

void FeedBacklog(BrokerClient& broker, BacklogTable& table,
                 const std::function<void(const BacklogChanges&)>& on_update) {
  // Autoscaling waits while the brokers are away, so their return must be noticed soon.
  Backoff backoff(absl::Milliseconds(20), absl::Milliseconds(500));
  bool warned = false;
  for (;;) {
    const absl::Status end = broker.WatchBacklog([&](const v1::BacklogUpdate& update) {
      const BacklogChanges changes = table.Apply(update, MonotonicNow());
      if (changes.first) {
        LogInfo("receiving the backlog from the broker");
      } else {
        backoff.Reset();
      }
      warned = false;
      on_update(changes);
    });
    table.Clear();
    if (broker.stop().stop_requested()) return;
    if (!std::exchange(warned, true)) {
      LogWarning("the backlog is unknown until a broker answers", {{"error", end.message()}});
    }
    if (!SleepFor(backoff.Next(), broker.stop())) return;
    broker.Reconnect();
  }
}

}  // namespace tidings
