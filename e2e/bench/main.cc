#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "e2e/bench/cluster.h"
#include "e2e/bench/features.h"
#include "e2e/bench/report.h"

namespace tidings::bench {
namespace {

constexpr size_t kMaxMessageBytes = 9'999'000;  // Leaves room for the rest of the request.

struct Options {
  std::string broker;
  std::string cli;
  std::string dir = "/var/tmp";
  std::optional<double> seconds;
  bool features = false;
  std::vector<std::string> only;
  std::vector<int> brokers{1};
  Workload custom;
};

std::atomic<bool> interrupted = false;

// Up to 100 requests, and no more than 10,000 messages or 40 MB, but at least one request.
size_t DefaultInFlight(const Workload& workload) {
  const size_t by_bytes = 40'000'000 / workload.message_bytes;
  const size_t by_requests = workload.rate == 0 ? 100 * workload.batch : by_bytes;
  return std::max(workload.batch, std::min({by_requests, by_bytes, size_t{10'000}}));
}

std::vector<Workload> Workloads(const Options& options) {
  std::vector<Workload> workloads{{.message_bytes = 100, .batch = 100},
                                  {.message_bytes = 1024, .batch = 100},
                                  {.message_bytes = 1024},
                                  {.message_bytes = 1'000'000},
                                  {.message_bytes = kMaxMessageBytes},
                                  {.message_bytes = 1024, .rate = 1000},
                                  {.message_bytes = 1024, .rate = 5000},
                                  {.message_bytes = 1024, .batch = 100, .rate = 50'000}};
  if (options.features) workloads = {{.message_bytes = 1024, .batch = 100}};
  if (options.custom.message_bytes > 0) workloads = {options.custom};
  std::vector<Workload> sized;
  for (Workload workload : workloads) {
    if (workload.in_flight == 0) workload.in_flight = DefaultInFlight(workload);
    for (const int brokers : options.brokers) {
      workload.brokers = brokers;
      sized.push_back(workload);
    }
  }
  return sized;
}

absl::StatusOr<Measurement> MeasureOn(Cluster& cluster, const Options& options,
                                      const Workload& workload, const Feature& feature) {
  if (workload.in_flight < workload.batch) {
    return absl::InvalidArgumentError(
        absl::StrCat("--in-flight is ", workload.in_flight, "; it must be at least --batch"));
  }
  RETURN_IF_ERROR(cluster.Start(options.broker, workload.brokers, options.dir));
  // Different brokers, as is usual behind a Service.
  const Endpoints endpoints{.publisher = cluster.addresses().front(),
                            .subscriber = cluster.addresses().back()};
  const Seconds duration(options.seconds.value_or(options.features ? 3 : 5));
  return feature.measure({workload, duration, endpoints, cluster.processes(), interrupted});
}

// Each row gets new brokers, so that none inherits another's memory or files.
absl::StatusOr<Measurement> MeasureRow(const Options& options, const Workload& workload,
                                       const Feature& feature) {
  Cluster cluster;
  absl::StatusOr<Measurement> result = MeasureOn(cluster, options, workload, feature);
  if (result.ok()) return result;
  for (const auto& process : cluster.processes()) std::cerr << process->Output();
  return absl::Status(result.status().code(),
                      absl::StrCat(feature.name, ": ", result.status().message()));
}

absl::Status RunSpeed(const Options& options) {
  std::string head;
  for (const Workload& workload : Workloads(options)) {
    ASSIGN_OR_RETURN(const Measurement measurement,
                     MeasureRow(options, workload, Features(options.cli).front()));
    if (head != TableHead(workload)) {
      head = TableHead(workload);
      std::cout << head;
    }
    std::cout << TableRow(workload, measurement) << std::flush;
  }
  return absl::OkStatus();
}

absl::Status RunFeatures(const Options& options) {
  if (options.cli.empty() && std::ranges::count(options.only, "cli") > 0) {
    return absl::InvalidArgumentError("--only cli needs --cli, the tidings program");
  }
  for (const Workload& workload : Workloads(options)) {
    std::cout << FeatureTableHead(workload);
    std::optional<Measurement> plain;
    for (const Feature& feature : Features(options.cli)) {
      const bool wanted =
          options.only.empty() || std::ranges::count(options.only, feature.name) > 0;
      if (plain && !wanted) continue;
      ASSIGN_OR_RETURN(const Measurement measurement, MeasureRow(options, workload, feature));
      if (!plain) plain = measurement;
      std::cout << FeatureTableRow(feature.title, measurement, *plain) << std::flush;
    }
  }
  return absl::OkStatus();
}

void DeclareFlags(CLI::App& app, Options& options) {
  app.add_option("--broker", options.broker, "The tidings-broker program")
      ->required()
      ->check(CLI::ExistingFile);
  app.add_option("--dir", options.dir, "A folder on the disk to measure")
      ->capture_default_str()
      ->check(CLI::ExistingDirectory);
  app.add_option("--seconds", options.seconds, "How long to measure each row")
      ->default_str("5, or 3 with --features")
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--brokers", options.brokers, "The sizes of cluster to measure, such as 1,3")
      ->delimiter(',')
      ->default_str("1")
      ->check(CLI::Range(1, 9));

  CLI::Option* features =
      app.add_flag("--features", options.features, "Time each feature beside plain delivery");
  app.add_option("--cli", options.cli, "The tidings program, for a row of its own")
      ->check(CLI::ExistingFile)
      ->needs(features);
  std::vector<std::string> names;
  for (const Feature& feature : Features("tidings")) names.push_back(feature.name);
  app.add_option("--only", options.only, "Just these features, and plain delivery")
      ->delimiter(',')
      ->check(CLI::IsMember(names))
      ->needs(features);

  Workload& custom = options.custom;
  CLI::Option* size = app.add_option("--message-bytes", custom.message_bytes,
                                     "Run one workload, with messages of this size")
                          ->check(CLI::Range(Payloads::kMinBytes, kMaxMessageBytes));
  app.add_option("--batch", custom.batch, "Its messages in a request")
      ->capture_default_str()
      ->check(CLI::Range(1, 1000))
      ->needs(size);
  app.add_option("--in-flight", custom.in_flight, "Its bound on messages sent and not yet acked")
      ->check(CLI::Range(1, 10'000'000))
      ->needs(size);
  app.add_option("--rate", custom.rate, "Its messages a second; measures latency")
      ->check(CLI::Range(1, 10'000'000))
      ->needs(size)
      ->excludes(features);
}

}  // namespace
}  // namespace tidings::bench

int main(int argc, char** argv) {
  namespace bench = tidings::bench;
  CLI::App app("Measures the throughput and latency of Tidings brokers, which it starts.");
  bench::Options options;
  bench::DeclareFlags(app, options);
  CLI11_PARSE(app, argc, argv);

  // Ending in good order deletes the broker's folder, which can hold gigabytes.
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int) { bench::interrupted = true; });
  }
  const absl::Status status =
      options.features ? bench::RunFeatures(options) : bench::RunSpeed(options);
  if (!status.ok()) std::cerr << "tidings-bench: " << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
