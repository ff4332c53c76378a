#include "operator/backlog/backlog_feed.h"

#include <utility>

#include "common/log.h"
#include "operator/loop/clock.h"

namespace tidings {
namespace {

// Trying is cheap: the channel has its own backoff, and fails calls while it waits.
constexpr absl::Duration kRetryDelay = absl::Milliseconds(200);

}  // namespace

void FeedBacklog(BrokerClient& broker, BacklogTable& table,
                 const std::function<void(const BacklogChanges&)>& on_update) {
  bool warned = false;
  do {
    const absl::Status end = broker.WatchBacklog([&](const v1::BacklogUpdate& update) {
      const BacklogChanges changes = table.Apply(update, MonotonicNow());
      if (changes.first) LogInfo("receiving the backlog from the broker");
      warned = false;
      on_update(changes);
    });
    table.Clear();
    if (!broker.stop().stop_requested() && !std::exchange(warned, true)) {
      LogWarning("the backlog is unknown until the broker answers", {{"error", end.message()}});
    }
  } while (SleepFor(kRetryDelay, broker.stop()));
}

}  // namespace tidings
