#include "operator/kube/persist.h"

#include "common/log.h"
#include "operator/loop/clock.h"

namespace tidings::kube {

absl::Status Persist(const Client& client, const std::function<absl::Status()>& step) {
  const absl::Time deadline = MonotonicNow() + absl::Minutes(1);
  for (bool first = true;; first = false) {
    absl::Status status = step();
    const bool passing = absl::IsAborted(status) || absl::IsUnavailable(status);
    if (!passing || MonotonicNow() > deadline ||
        !SleepFor(absl::Milliseconds(250), client.stop())) {
      return status;
    }
    if (first) LogInfo("trying for up to a minute", {{"cause", status.message()}});
  }
}

}  // namespace tidings::kube
