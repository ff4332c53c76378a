#include "e2e/bench/features.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "e2e/bench/cli_driver.h"
#include "e2e/bench/push_driver.h"
#include "e2e/bench/rest_driver.h"

namespace tidings::bench {
namespace {

absl::StatusOr<Measurement> MeasureWith(const Trial& trial, const DriverFactory& start_driver) {
  return Measure(trial.workload, trial.duration, trial.servers, start_driver, trial.interrupted);
}

DriverFactory GrpcDriver(const Trial& trial, const Settings& settings) {
  return std::bind_front(StartPubsubDriver, trial.endpoints, settings, trial.workload.batch);
}

auto Grpc(const Settings& settings) {
  return [settings](const Trial& trial) { return MeasureWith(trial, GrpcDriver(trial, settings)); };
}

absl::StatusOr<Measurement> ExactlyOnce(const Trial& trial) {
  ASSIGN_OR_RETURN(const Measurement result, Grpc({.receipts = true, .exactly_once = true})(trial));
  if (result.redelivered == 0) return result;
  return absl::InternalError(absl::StrCat(result.redelivered, " messages came again"));
}

absl::StatusOr<Measurement> Replay(const Trial& trial) {
  Trial filling = trial;
  filling.duration /= 2;
  ASSIGN_OR_RETURN(const Measurement stored, Grpc({.retain_acked = true})(filling));
  return MeasureDrain(trial.workload, stored.messages, trial.servers,
                      GrpcDriver(trial, {.replays = true}));
}

auto Push(bool unwrapped) {
  return [unwrapped](const Trial& trial) {
    return MeasureWith(
        trial, std::bind_front(StartPushDriver, trial.endpoints, unwrapped, trial.workload.batch));
  };
}

absl::StatusOr<Measurement> Rest(const Trial& trial) {
  return MeasureWith(trial, std::bind_front(StartRestDriver, trial.endpoints));
}

auto Cli(const std::string& program) {
  return [program](const Trial& trial) {
    return MeasureWith(trial, std::bind_front(StartCliDriver, program, trial.endpoints));
  };
}

}  // namespace

std::vector<Feature> Features(const std::string& cli) {
  std::vector<Feature> features{
      {"plain", "Plain", Grpc({})},
      {"receipts", "Plain, with receipt modacks", Grpc({.receipts = true})},
      {"exactly-once", "Exactly-once, with receipt modacks", ExactlyOnce},
      {"keys", "Ordering, 1,000 keys", Grpc({.ordering_keys = 1000})},
      {"one-key", "Ordering, one key", Grpc({.ordering_keys = 1})},
      {"filter-all", "A filter that all match", Grpc({.matching_one_in = 1})},
      {"filter-half", "A filter that half match", Grpc({.matching_one_in = 2})},
      {"dead-letter", "Retry, with 1% dead-lettered", Grpc({.failing_one_in = 100})},
      {"retain", "Acked messages retained", Grpc({.retain_acked = true})},
      {"replay", "Replay after a seek", Replay},
      {"push", "Push, wrapped", Push(false)},
      {"push-unwrapped", "Push, unwrapped", Push(true)},
      {"rest", "REST publish and pull", Rest},
  };
  if (!cli.empty()) features.push_back({"cli", "CLI publish and pull", Cli(cli)});
  return features;
}

}  // namespace tidings::bench
