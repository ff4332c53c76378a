#include "e2e/bench/report.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tidings::bench {
namespace {

// A column is as wide as its title.
struct Cell {
  std::string title;
  std::string text;
  bool is_number = true;
};

std::string Fixed(double value, int decimals) { return absl::StrFormat("%.*f", decimals, value); }

std::string Milliseconds(const Latency& latency) {
  return absl::StrFormat("%.2f / %.2f", latency.p50.count() * 1e3, latency.p99.count() * 1e3);
}

std::vector<Cell> WithCosts(std::vector<Cell> cells, const Measurement& result) {
  cells.push_back({"Broker cores", Fixed(result.server_cores, 2)});
  cells.push_back({"Driver cores", Fixed(result.driver_cores, 2)});
  cells.push_back({"Peak MiB", absl::StrCat(result.server_peak_bytes >> 20)});
  cells.push_back({"Redelivered", absl::StrCat(result.redelivered)});
  return cells;
}

std::vector<Cell> Cells(const Workload& workload, const Measurement& result) {
  std::vector<Cell> cells{{"Brokers", absl::StrCat(workload.brokers)},
                          {"Message bytes", absl::StrCat(workload.message_bytes)},
                          {"Batch", absl::StrCat(workload.batch)},
                          {"Messages/s", Fixed(result.messages_per_second, 0)}};
  if (workload.rate == 0) {
    const double bytes = result.messages_per_second * static_cast<double>(workload.message_bytes);
    cells.push_back({"Data MB/s", Fixed(bytes / 1e6, 1)});
    cells.push_back({"In flight", absl::StrCat(workload.in_flight)});
  } else {
    cells.push_back({"To confirmation", Milliseconds(result.latency[kConfirmed])});
    cells.push_back({"To the delivery", Milliseconds(result.latency[kDelivered])});
    cells.push_back({"To the ack's OK", Milliseconds(result.latency[kAcked])});
  }
  return WithCosts(std::move(cells), result);
}

std::vector<Cell> FeatureCells(const std::string& title, const Measurement& feature, double share) {
  return WithCosts({{absl::StrFormat("%-34s", "Feature"), title, /*is_number=*/false},
                    {"Messages/s", Fixed(feature.messages_per_second, 0)},
                    {"Of plain", Fixed(100 * share, share < 0.1 ? 1 : 0) + "%"}},
                   feature);
}

std::string Head(const std::string& caption, const std::vector<Cell>& cells) {
  std::string titles;
  std::string rule;
  for (const Cell& cell : cells) {
    absl::StrAppend(&titles, "| ", cell.title, " ");
    absl::StrAppend(&rule, "|", std::string(cell.title.size() + 1, '-'),
                    cell.is_number ? ":" : "-");
  }
  return absl::StrCat("\n", caption, "\n\n", titles, "|\n", rule, "|\n");
}

std::string Row(const std::vector<Cell>& cells) {
  std::string row;
  for (const Cell& cell : cells) {
    const int width = static_cast<int>(cell.title.size());
    absl::StrAppendFormat(&row, "| %*s ", cell.is_number ? width : -width, cell.text);
  }
  return row + "|\n";
}

}  // namespace

std::string TableHead(const Workload& workload) {
  return Head(workload.rate == 0 ? "Throughput: messages published, confirmed, delivered and acked"
                                 : "Latency from the publish, at a fixed rate: p50 / p99 in ms",
              Cells(workload, {}));
}

std::string TableRow(const Workload& workload, const Measurement& measurement) {
  return Row(Cells(workload, measurement));
}

std::string FeatureTableHead(const Workload& workload) {
  return Head(
      absl::StrCat("Features on ", workload.brokers,
                   workload.brokers == 1 ? " broker: " : " brokers: ", workload.message_bytes,
                   " bytes a message, ", workload.batch, " in a request"),
      FeatureCells("", {}, 0));
}

std::string FeatureTableRow(const std::string& title, const Measurement& feature,
                            const Measurement& plain) {
  return Row(FeatureCells(title, feature, feature.messages_per_second / plain.messages_per_second));
}

}  // namespace tidings::bench
