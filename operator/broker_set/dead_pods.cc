#include "operator/broker_set/dead_pods.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/log.h"
#include "common/status_macros.h"
#include "operator/loop/clock.h"

namespace tidings {
namespace {

constexpr absl::Duration kTurnInterval = absl::Seconds(1);
constexpr char kReason[] = "BrokerUnreachable";
constexpr char kMessage[] = "neither another broker nor the operator can reach it";

absl::Status MarkIfDead(kube::Client& client, const BrokerClient& broker,
                        kube::EventRecorder& events, const std::string& name_space,
                        const std::string& name) {
  const std::string path = absl::StrCat("/api/v1/namespaces/", name_space, "/pods/", name);
  ASSIGN_OR_RETURN(const kube::Json pod, client.Get(path));
  kube::Json conditions = kube::At(pod, "status.conditions");
  const auto ready = std::find_if(conditions.begin(), conditions.end(), [](const kube::Json& each) {
    return kube::StringAt(each, "type") == "Ready" && kube::StringAt(each, "status") == "True";
  });
  if (ready == conditions.end()) return absl::OkStatus();

  BrokerClient direct(broker.AddressOn(kube::StringAt(pod, "status.podIP")), client.stop());
  const absl::Status answer = direct.GetCluster().status();
  if (!absl::IsDeadlineExceeded(answer) && !absl::IsUnavailable(answer)) return absl::OkStatus();

  ready->update({{"status", "False"},
                 {"reason", kReason},
                 {"message", kMessage},
                 {"lastTransitionTime", kube::MicroTime(absl::Now())}});
  RETURN_IF_ERROR(client
                      .MergePatch(path + "/status", kube::StringAt(pod, "metadata.resourceVersion"),
                                  {{"status", {{"conditions", conditions}}}})
                      .status());
  events.Record({.regarding = {"v1", "Pod", name_space, name, kube::StringAt(pod, "metadata.uid")},
                 .warning = true,
                 .action = "MarkNotReady",
                 .reason = kReason,
                 .note = absl::StrCat("marked not ready: ", kMessage)});
  return absl::OkStatus();
}

}  // namespace

std::set<uint32_t> LostBrokers(const v1::Cluster& cluster) {
  std::set<uint32_t> lost;
  bool trusted = false;
  for (const v1::Cluster::Broker& broker : cluster.brokers()) {
    if (!broker.reachable()) lost.insert(broker.node_id());
    trusted |= broker.node_id() == cluster.answering_node_id() && broker.ready();
  }
  // While a volume is being replaced, its node id has two members.
  for (const v1::Cluster::Broker& broker : cluster.brokers()) {
    if (broker.reachable()) lost.erase(broker.node_id());
  }
  return trusted ? lost : std::set<uint32_t>();
}

void MarkDeadPods(kube::Client client, BrokerClient& broker, kube::EventRecorder& events,
                  const std::string& name_space, const std::string& stateful_set) {
  absl::Status last;
  do {
    absl::Status status;
    for (const uint32_t node_id : LostBrokers(broker.GetCluster().value_or(v1::Cluster()))) {
      const absl::Status marked =
          MarkIfDead(client, broker, events, name_space, absl::StrCat(stateful_set, "-", node_id));
      if (!absl::IsNotFound(marked) && !absl::IsAborted(marked)) status.Update(marked);
    }
    if (std::exchange(last, status) != status && !status.ok() && !client.stop().stop_requested()) {
      LogWarning("cannot mark a dead broker's pod", {{"error", status.message()}});
    }
  } while (SleepFor(kTurnInterval, client.stop()));
}

}  // namespace tidings
