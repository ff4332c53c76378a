#include "broker/flags.h"

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "broker/cluster_flags.h"
#include "common/log.h"
#include "common/quote.h"
#include "common/version.h"

namespace tidings {
namespace {

constexpr int kUsageError = 2;

void AddAddress(CLI::App& app, const std::string& flag, HostPort& address,
                const std::string& help) {
  app.add_option_function<std::string>(
         flag,
         [flag, &address](const std::string& text) {
           const absl::StatusOr<HostPort> parsed = HostPort::Parse(text);
           if (!parsed.ok())
             throw CLI::ValidationError(flag, std::string(parsed.status().message()));
           address = *parsed;
         },
         help)
      ->type_name("HOST:PORT")
      ->default_str(address.ToString());
}

void AddRanges(CLI::App& app, const std::string& flag, std::vector<IpRange>& ranges,
               const std::string& help) {
  app.add_option_function<std::vector<std::string>>(
         flag,
         [flag, &ranges](const std::vector<std::string>& texts) {
           for (const std::string& text : texts) {
             const absl::StatusOr<IpRange> range = IpRange::Parse(absl::StripAsciiWhitespace(text));
             if (!range.ok())
               throw CLI::ValidationError(flag, std::string(range.status().message()));
             ranges.push_back(*range);
           }
         },
         help)
      ->delimiter(',')
      ->type_name("CIDR,");
}

void AddPushFlags(CLI::App& app, Flags& flags) {
  AddRanges(app, "--push-deny", flags.push_deny,
            "Where pushes may not go, besides link-local and cloud metadata addresses");
  AddRanges(app, "--push-allow", flags.push_allow,
            "Where they may go all the same. The narrowest range decides");
  app.add_option("--push-max-window", flags.push_max_window,
                 "The most push requests that one subscription has open")
      ->check(CLI::Range(1, 30'000))
      ->capture_default_str();
  app.add_option("--push-ca-file", flags.push_ca_file,
                 "Authorities for HTTPS endpoints, in PEM, besides the system's")
      ->type_name("FILE");
}

std::string RegionError(const std::string& region) {
  const bool valid =
      !region.empty() && region.size() <= 63 && std::ranges::all_of(region, [](char c) {
        return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
      });
  if (valid) return "";
  return absl::StrCat(Quote(region), " must be 1 to 63 letters, digits, '-', '_' or '.'");
}

void CheckLoopback(const std::string& flag, const HostPort& address) {
  if (address.IsLoopback()) return;
  throw CLI::ValidationError(
      flag, absl::StrCat(address.ToString(),
                         " is not a loopback address, and the broker has no authentication; pass "
                         "--insecure to let in anyone who can reach it"));
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags;
  bool insecure = false;
  int stop_delay_seconds = 0;
  CLI::App app("A message broker that speaks Google Cloud Pub/Sub's API.", "tidings-broker");
  app.set_version_flag("--version", absl::StrCat("tidings-broker ", Version()));
  app.add_option("--data-dir", flags.volume.path, "Where messages are stored; made if missing")
      ->type_name("DIR")
      ->capture_default_str();
  AddAddress(app, "--listen", flags.listen, "For clients; port 0 takes any free one");
  AddAddress(app, "--metrics-listen", flags.metrics_listen, "For /metrics, /healthz and /readyz");
  app.add_option("--region", flags.region, "The region label of the backlog metrics")
      ->check(RegionError)
      ->capture_default_str();
  app.add_flag("--insecure", insecure, "Allow addresses other than loopback");
  app.add_option("--shards", flags.volume.shards, "Fixed when the data folder is first used")
      ->check(CLI::Range(1, 64))
      ->default_str(absl::StrCat(Volume::kDefaultShards));
  app.add_option("--resource-limit", flags.resource_limit,
                 "The most topics, and subscriptions, in a project; snapshots get half")
      ->check(CLI::Range(2, 1'000'000))
      ->capture_default_str();
  app.add_flag_callback(
      "--no-backlog-metrics", [&flags] { flags.backlog_metrics = false; },
      "Leave the backlog gauges to the operator");
  app.add_option("--stop-delay", stop_delay_seconds,
                 "Seconds to go on serving after SIGTERM, while /readyz fails")
      ->check(CLI::Range(0, 3600))
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--log-level",
         [](const std::string& level) {
           const absl::Status status = SetLogLevel(level);
           if (!status.ok())
             throw CLI::ValidationError("--log-level", std::string(status.message()));
         },
         "debug, info, warning or error")
      ->default_str("info");

  AddPushFlags(app, flags);
  ClusterFlags cluster(app);

  try {
    app.parse(argc, argv);
    cluster.Resolve(flags);
    if (!insecure) {
      if (flags.peer_listen) CheckLoopback("--peer-listen", *flags.peer_listen);
      CheckLoopback("--listen", flags.listen);
      CheckLoopback("--metrics-listen", flags.metrics_listen);
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  flags.stop_delay = absl::Seconds(stop_delay_seconds);
  return flags;
}

}  // namespace tidings
