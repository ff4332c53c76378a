#include "e2e/bench/measure.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "common/status_macros.h"

namespace tidings::bench {
namespace {

constexpr double kWarmUpShare = 0.2;

// Sends a workload's requests.
class Sender {
 public:
  Sender(const Workload& workload, Ledger& ledger, Driver& driver,
         const std::atomic<bool>& interrupted)
      : workload_(workload), ledger_(ledger), driver_(driver), interrupted_(interrupted) {
    // Linux would otherwise add 50 µs to each sleep, and so to each latency.
    prctl(PR_SET_TIMERSLACK, 1);
  }

  absl::Status SendFor(Seconds duration) {
    const auto end = Clock::now() + duration;
    do {
      if (interrupted_) return absl::CancelledError("interrupted");
      const Clock::time_point due = NextDue();
      std::this_thread::sleep_until(due);
      RETURN_IF_ERROR(ledger_.AwaitUnfinished(workload_.in_flight - workload_.batch));
      driver_.Publish(ledger_.Issue(workload_.batch, due), workload_.batch);
      sent_ += workload_.batch;
    } while (Clock::now() < end);
    return absl::OkStatus();
  }

  uint64_t sent() const { return sent_; }

 private:
  // The schedule never slips, so a stall counts against every message that it holds up.
  Clock::time_point NextDue() const {
    if (workload_.rate == 0) return start_;
    return start_ + std::chrono::round<Clock::duration>(Seconds(sent_) / workload_.rate);
  }

  const Workload workload_;
  Ledger& ledger_;
  Driver& driver_;
  const std::atomic<bool>& interrupted_;
  const Clock::time_point start_ = Clock::now();
  uint64_t sent_ = 0;
};

struct Sample {
  Clock::time_point time;
  uint64_t finished;
  Seconds server_cpu;
  Seconds driver_cpu;
};

absl::StatusOr<Sample> TakeSample(const Ledger& ledger, const ServerProcesses& servers) {
  Seconds server_cpu{};
  for (const auto& server : servers) {
    ASSIGN_OR_RETURN(const Seconds cpu, CpuTime(server->pid()));
    server_cpu += cpu;
  }
  ASSIGN_OR_RETURN(const Seconds driver_cpu, CpuTime(getpid()));
  return Sample{Clock::now(), ledger.counts().finished, server_cpu, driver_cpu};
}

absl::StatusOr<Measurement> Between(const Sample& start, const Sample& end, const Ledger& ledger,
                                    const ServerProcesses& servers) {
  const Seconds elapsed = end.time - start.time;
  Measurement result;
  result.messages_per_second = static_cast<double>(end.finished - start.finished) / elapsed.count();
  result.server_cores = (end.server_cpu - start.server_cpu) / elapsed;
  result.driver_cores = (end.driver_cpu - start.driver_cpu) / elapsed;
  result.redelivered = ledger.counts().redelivered;
  result.messages = ledger.counts().finished;
  for (const auto& server : servers) {
    ASSIGN_OR_RETURN(const int64_t bytes, server->PeakMemoryBytes());
    result.server_peak_bytes = std::max(result.server_peak_bytes, bytes);
  }
  return result;
}

}  // namespace

absl::StatusOr<Measurement> Measure(const Workload& workload, Seconds duration,
                                    const ServerProcesses& servers,
                                    const DriverFactory& start_driver,
                                    const std::atomic<bool>& interrupted) {
  const bool timed = workload.rate > 0;
  Ledger ledger({.message_bytes = workload.message_bytes, .timed = timed});
  ASSIGN_OR_RETURN(const std::unique_ptr<Driver> driver, start_driver(ledger));
  Sender sender(workload, ledger, *driver, interrupted);

  RETURN_IF_ERROR(sender.SendFor(duration * kWarmUpShare));
  const uint64_t first_measured = sender.sent();
  ASSIGN_OR_RETURN(const Sample start, TakeSample(ledger, servers));
  RETURN_IF_ERROR(sender.SendFor(duration));
  ASSIGN_OR_RETURN(const Sample end, TakeSample(ledger, servers));
  RETURN_IF_ERROR(ledger.AwaitUnfinished(0));

  ASSIGN_OR_RETURN(Measurement result, Between(start, end, ledger, servers));
  if (timed) {
    for (const Stage stage : {kConfirmed, kDelivered, kAcked}) {
      result.latency[stage] = {.p50 = ledger.Percentile(stage, 0.5, first_measured),
                               .p99 = ledger.Percentile(stage, 0.99, first_measured)};
    }
  }
  return result;
}

absl::StatusOr<Measurement> MeasureDrain(const Workload& workload, uint64_t messages,
                                         const ServerProcesses& servers,
                                         const DriverFactory& start_driver) {
  Ledger ledger({.message_bytes = workload.message_bytes, .patience = std::chrono::minutes(5)});
  ledger.Confirmed(ledger.Issue(messages, Clock::now()), messages);
  ASSIGN_OR_RETURN(const Sample start, TakeSample(ledger, servers));
  ASSIGN_OR_RETURN(const std::unique_ptr<Driver> driver, start_driver(ledger));
  RETURN_IF_ERROR(ledger.AwaitUnfinished(0));
  ASSIGN_OR_RETURN(const Sample end, TakeSample(ledger, servers));
  return Between(start, end, ledger, servers);
}

}  // namespace tidings::bench
