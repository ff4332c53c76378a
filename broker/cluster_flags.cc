#include "broker/cluster_flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <fstream>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/quote.h"

namespace tidings {
namespace {

template <typename... Words>
[[noreturn]] void Refuse(const std::string& flag, const Words&... words) {
  throw CLI::ValidationError(flag, absl::StrCat(words...));
}

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; }

std::optional<uint32_t> ParseNumber(absl::string_view text) {
  uint32_t number = 0;
  const bool valid =
      std::ranges::all_of(text, absl::ascii_isdigit) && absl::SimpleAtoi(text, &number);
  return valid ? std::optional(number) : std::nullopt;
}

void CheckPeerAddress(const std::string& flag, absl::string_view address) {
  const size_t colon = address.rfind(':');
  const absl::string_view host = address.substr(0, colon);
  const uint32_t port =
      colon == address.npos ? 0 : ParseNumber(address.substr(colon + 1)).value_or(0);
  if (port > 0 && port <= UINT16_MAX && !host.empty() &&
      (std::ranges::all_of(host, IsNameCharacter) || HostPort::Parse(address).ok())) {
    return;
  }
  Refuse(flag, Quote(address),
         " is not a host with a port from 1 to 65535; write it like broker-0.example:8086");
}

}  // namespace

ClusterFlags::ClusterFlags(CLI::App& app) {
  app.add_option("--node-id", node_, "This broker's place in --peers, or a name that ends in it")
      ->type_name("I")
      ->capture_default_str();
  CLI::Option* zone = app.add_option("--zone", zone_, "A group's replicas go to different zones");
  app.add_option("--zone-file", zone_file_, "A file that holds the zone")->excludes(zone);
  app.add_option("--peers", peers_, "The brokers, by node id. They found a cluster if all are new")
      ->type_name("HOST:PORT,...");
  app.add_option("--peer-address", peer_address_,
                 "Where brokers that do not list this one reach it; else its place in --peers")
      ->type_name("HOST:PORT");
  app.add_option("--peer-listen", peer_listen_, "For the other brokers, if not its own address")
      ->type_name("HOST:PORT");
  app.add_option("--quorum-wait", quorum_wait_seconds_,
                 "Most seconds to go on after SIGTERM while a quorum needs this broker")
      ->check(CLI::Range(0, 86'400))
      ->capture_default_str();
  app.add_option("--sole-survivor", sole_survivor_,
                 "That broker of that cluster goes on alone, and what it lacks is lost")
      ->type_name("CLUSTER_ID/NODE_ID");
}

void ClusterFlags::Resolve(Flags& flags) const {
  flags.volume.node = ResolveNode();
  flags.zone = ResolveZone();
  ResolveAddresses(flags);
  flags.quorum_wait = absl::Seconds(quorum_wait_seconds_);
  flags.survivor_of = ResolveSurvivor(flags.volume.node);
}

NodeId ClusterFlags::ResolveNode() const {
  const size_t dash = node_.rfind('-');
  const std::optional<uint32_t> node = ParseNumber(node_.substr(dash + 1));
  if (node && *node < kMaxNodes && dash != 0) return NodeId{*node};
  Refuse("--node-id", Quote(node_), " must be a number from 0 to ", kMaxNodes - 1,
         ", or a name that ends in one, such as tidings-broker-2");
}

std::string ClusterFlags::ResolveZone() const {
  std::string text = zone_;
  if (!zone_file_.empty()) {
    std::ifstream file(zone_file_);
    text.resize(1024);
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (!file.is_open() || file.bad()) Refuse("--zone-file", "cannot read ", Quote(zone_file_));
  }
  const absl::string_view zone =
      absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (zone.size() <= 63 && std::ranges::all_of(zone, IsNameCharacter)) return std::string(zone);
  Refuse(zone_file_.empty() ? "--zone" : "--zone-file", Quote(zone),
         " must be up to 63 ASCII letters, digits, '-', '_' or '.'");
}

void ClusterFlags::ResolveAddresses(Flags& flags) const {
  const uint32_t node = Raw(flags.volume.node);
  if (peers_.empty()) {
    if (node == 0 && peer_address_.empty() && peer_listen_.empty()) return;
    Refuse("--peers", "it is needed with --node-id, --peer-address and --peer-listen");
  }
  for (absl::string_view peer : absl::StrSplit(peers_, ',')) {
    peer = absl::StripAsciiWhitespace(peer);
    CheckPeerAddress("--peers", peer);
    if (std::ranges::count(flags.peers, peer) > 0)
      Refuse("--peers", Quote(peer), " is there twice");
    flags.peers.emplace_back(peer);
  }
  if (flags.peers.size() > kMaxNodes) Refuse("--peers", "it can have ", kMaxNodes, " at most");
  if (peer_address_.empty() && node >= flags.peers.size()) {
    Refuse("--node-id", "it is ", node, ", but --peers has only ", flags.peers.size(),
           " and they count from 0; add this broker there, or give --peer-address");
  }
  flags.peer_address = peer_address_.empty() ? flags.peers[node] : peer_address_;
  CheckPeerAddress("--peer-address", flags.peer_address);

  const absl::StatusOr<HostPort> listen =
      HostPort::Parse(peer_listen_.empty() ? flags.peer_address : peer_listen_);
  if (!listen.ok()) Refuse("--peer-listen", listen.status().message());
  flags.peer_listen = *listen;
}

std::optional<uint64_t> ClusterFlags::ResolveSurvivor(NodeId node) const {
  if (sole_survivor_.empty()) return std::nullopt;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(sole_survivor_, absl::MaxSplits('/', 1));
  uint64_t cluster = 0;
  const std::optional<uint32_t> survivor = ParseNumber(parts.second);
  if (parts.first.size() != 16 || !absl::SimpleHexAtoi(parts.first, &cluster) || cluster == 0 ||
      !survivor) {
    Refuse("--sole-survivor", Quote(sole_survivor_),
           " must be the cluster's id and a node id, such as 3f9c2a71d05be487/1");
  }
  return *survivor == Raw(node) ? std::optional(cluster) : std::nullopt;
}

}  // namespace tidings
