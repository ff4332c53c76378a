#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "e2e/bench/cluster.h"
#include "e2e/bench/measure.h"
#include "e2e/bench/pubsub_driver.h"
#include "e2e/bench/report.h"

namespace tidings::bench {
namespace {

constexpr size_t kMaxMessageBytes = 9'999'000;  // Leaves room for the rest of the request.

struct Options {
  std::string broker;
  std::string dir = "/var/tmp";
  double seconds = 5;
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
                                      const Workload& workload) {
  RETURN_IF_ERROR(cluster.Start(options.broker, workload.brokers, options.dir));
  // Different brokers, as is usual behind a Service.
  const Endpoints endpoints{.publisher = cluster.addresses().front(),
                            .subscriber = cluster.addresses().back()};
  return Measure(
      workload, Seconds(options.seconds), cluster.processes(),
      [&](Ledger& ledger) { return StartPubsubDriver(endpoints, ledger); }, interrupted);
}

// Each workload gets new brokers, so that none inherits another's memory or files.
absl::StatusOr<Measurement> MeasureTidings(const Options& options, const Workload& workload) {
  Cluster cluster;
  absl::StatusOr<Measurement> result = MeasureOn(cluster, options, workload);
  if (!result.ok()) {
    for (const auto& process : cluster.processes()) std::cerr << process->Output();
  }
  return result;
}

absl::Status Run(const Options& options) {
  std::string head;
  for (const Workload& workload : Workloads(options)) {
    if (workload.in_flight < workload.batch) {
      return absl::InvalidArgumentError(
          absl::StrCat("--in-flight is ", workload.in_flight, "; it must be at least --batch"));
    }
    ASSIGN_OR_RETURN(const Measurement measurement, MeasureTidings(options, workload));
    if (head != TableHead(workload)) {
      head = TableHead(workload);
      std::cout << head;
    }
    std::cout << TableRow(workload, measurement) << std::flush;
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
  app.add_option("--seconds", options.seconds, "How long to measure each workload")
      ->capture_default_str()
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--brokers", options.brokers, "The sizes of cluster to measure, such as 1,3")
      ->delimiter(',')
      ->default_str("1")
      ->check(CLI::Range(1, 9));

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
      ->needs(size);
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
  const absl::Status status = bench::Run(options);
  if (!status.ok()) std::cerr << "tidings-bench: " << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
