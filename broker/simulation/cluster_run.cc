#include "broker/simulation/cluster_run.h"

#include "absl/strings/str_cat.h"
#include "broker/simulation/nemesis.h"
#include "broker/simulation/replica_check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kStrikes = 10;

std::string Describe(SimulatedCluster& cluster) {
  std::string text;
  for (const int node : cluster.RunningNodes()) {
    absl::StrAppend(&text, "\n", cluster.broker(node)->node().Describe().ShortDebugString());
  }
  return text;
}

absl::Status ReadBack(SimulatedCluster& cluster, History& history, const std::string& holder,
                      bool is_snapshot, int node) {
  Client client(*cluster.broker(node));
  const std::string subscription = is_snapshot ? "reader-of-" + holder : holder;
  if (is_snapshot) {
    RETURN_IF_ERROR(client.CreateSubscription(subscription, ClusterLoad::kTopic));
    RETURN_IF_ERROR(client.Seek(subscription, holder, "read").status());
  }
  const std::optional<v1::RegionBacklog> reported = client.Backlog(subscription);
  ASSIGN_OR_RETURN(const Received rest, client.PullAll(subscription));
  history.CheckRest(holder, rest);
  RETURN_IF_ERROR(history.verdict());
  const std::vector<std::string> data = DataOf(rest);
  const auto distinct = std::ssize(std::set(data.begin(), data.end()));
  if (reported && reported->messages() == distinct) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(holder, " has ", distinct, " but reports ",
                                          reported ? reported->ShortDebugString() : "nothing"));
}

absl::Status CheckEnd(SimulatedCluster& cluster, ClusterLoad& load, History& history) {
  // Until the calls in hand have given up, and then every lease has ended.
  cluster.RunFor(absl::Seconds(16));
  RETURN_IF_ERROR(history.verdict());
  if (!cluster.IsSettled()) return absl::InternalError("it is unsettled again" + Describe(cluster));

  const std::vector<int> nodes = cluster.RunningNodes();
  const auto streamed = Client(*cluster.broker(nodes.back())).Backlog(ClusterLoad::kStreamed);
  if (!streamed || streamed->messages() > 0) return absl::InternalError("the streams have stalled");
  history.CheckRest(ClusterLoad::kStreamed, {});

  std::map<std::string, bool> holders = load.unread();
  holders[ClusterLoad::kPulled] = false;
  size_t turn = 0;
  for (const auto& [holder, is_snapshot] : holders) {
    RETURN_IF_ERROR(ReadBack(cluster, history, holder, is_snapshot, nodes[turn++ % nodes.size()]));
  }
  ASSIGN_OR_RETURN(const Messages stored,
                   Client(*cluster.broker(nodes[0])).Peek(ClusterLoad::kUnread));
  RETURN_IF_ERROR(load.features().CheckEnd(stored));
  return CheckReplicasAgree(cluster);
}

absl::Status Run(SimulatedCluster& cluster, History& history, std::mt19937_64& random,
                 RunOutcome& outcome) {
  for (int node = 0; node < cluster.options().listed_peers; ++node) {
    RETURN_IF_ERROR(cluster.Start(node));
  }
  ClusterLoad load(cluster, history, random());
  RETURN_IF_ERROR(load.Start());
  Nemesis nemesis(cluster, load, history, random());
  for (int i = 0; i < kStrikes && history.verdict().ok(); ++i) {
    cluster.RunFor(absl::Milliseconds(random() % (random() % 2 == 0 ? 2500 : 200)));
    nemesis.Strike();
  }
  const bool settled = nemesis.Heal();
  outcome.story = load.features().story() + nemesis.story();
  load.Stop();
  RETURN_IF_ERROR(history.verdict());
  if (!settled) return absl::InternalError("it does not settle" + Describe(cluster));
  RETURN_IF_ERROR(CheckEnd(cluster, load, history));
  outcome.dead_letters = load.features().dead_letters();
  outcome.pushes = load.features().pushes();
  return absl::OkStatus();
}

}  // namespace

RunOutcome RunCluster(uint64_t seed, const std::function<void(SimulatedCluster&)>& plant) {
  std::mt19937_64 random(seed);
  History history;
  RunOutcome outcome;
  FeedLimits limits = RandomMemoryLimits(random);
  if (random() % 4 == 0) limits.set_aside = 1 + random() % 8;
  SimulatedCluster cluster({.seed = random(),
                            .shards = static_cast<uint32_t>(1 + random() % 3),
                            .listed_peers = 3,
                            .tail_bytes = size_t{1} << (10 + random() % 10),
                            .feed_limits = limits});
  cluster.network().tap = [&](int from, int to, const Packet& packet) {
    outcome.fingerprint = outcome.fingerprint * 31 + from * 7 + to + packet.header.size();
  };
  if (plant) plant(cluster);
  outcome.verdict = Run(cluster, history, random, outcome);
  outcome.confirmed = history.confirmed().size();
  return outcome;
}

}  // namespace tidings
