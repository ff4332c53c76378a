#include "operator/broker_set/broker_scaler.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/log.h"
#include "common/quote.h"
#include "common/status_macros.h"
#include "operator/kube/scale_client.h"
#include "operator/loop/clock.h"

namespace tidings {
namespace {

constexpr char kAnnotation[] = "pubsub.tidings.dev/replicas";
constexpr int32_t kMaxBrokers = 256;
constexpr absl::Duration kTurnInterval = absl::Seconds(1);

absl::StatusOr<BrokerSet> ParseBrokerSet(const kube::Json& object) {
  const kube::Json& annotations = kube::At(object, "metadata.annotations");
  const std::string text = annotations.is_object() ? annotations.value(kAnnotation, "") : "";
  BrokerSet set;
  if (!absl::SimpleAtoi(text, &set.wanted) || set.wanted < 1 || set.wanted > kMaxBrokers) {
    return absl::FailedPreconditionError(
        absl::StrCat("the StatefulSet's annotation ", kAnnotation, " is ", Quote(text),
                     "; it must be from 1 to ", kMaxBrokers, ". Set the chart's broker.replicas"));
  }
  set.replicas = static_cast<int32_t>(kube::IntAt(object, "spec.replicas"));
  set.shrinking =
      kube::IntAt(object, "status.replicas") > set.replicas ||
      kube::IntAt(object, "status.observedGeneration") < kube::IntAt(object, "metadata.generation");
  return set;
}

std::optional<ClusterSize> SizeOf(const absl::StatusOr<v1::Cluster>& cluster, bool confirmed) {
  if (!cluster.ok() || cluster->id().empty()) return std::nullopt;
  return ClusterSize{static_cast<int32_t>(cluster->size()),
                     static_cast<int32_t>(cluster->needed_brokers()), confirmed};
}

std::string Explain(const BrokerSet& set, int32_t replicas) {
  if (replicas < set.replicas) return absl::StrCat("broker ", replicas, " holds no replica");
  if (replicas > set.wanted) return "the cluster still needs them";
  return absl::StrCat("the chart's broker.replicas is ", set.wanted);
}

}  // namespace

BrokerScaler::BrokerScaler(kube::Client client, BrokerClient& broker, kube::EventRecorder& events,
                           std::string name_space, std::string name)
    : client_(std::move(client)),
      broker_(broker),
      events_(events),
      name_space_(std::move(name_space)),
      name_(std::move(name)) {}

void BrokerScaler::Run() {
  absl::Status last;
  do {
    const absl::Status status = TakeTurn();
    const bool is_new = std::exchange(last, status) != status;
    if (is_new && !status.ok() && !absl::IsAborted(status) && !client_.stop().stop_requested()) {
      LogWarning("cannot scale the brokers", {{"error", status.message()}});
    }
  } while (SleepFor(kTurnInterval, client_.stop()));
}

absl::Status BrokerScaler::TakeTurn() {
  const std::string path =
      absl::StrCat("/apis/apps/v1/namespaces/", name_space_, "/statefulsets/", name_);
  ASSIGN_OR_RETURN(const kube::Json object, client_.Get(path));
  ASSIGN_OR_RETURN(const BrokerSet set, ParseBrokerSet(object));

  std::optional<ClusterSize> cluster = AskCluster(set, kube::StringAt(object, "spec.serviceName"));
  absl::Status resized;
  if (cluster && ShouldResize(set, *cluster) && !client_.stop().stop_requested()) {
    const absl::StatusOr<v1::Cluster> answer = broker_.Resize(set.wanted);
    if (answer.ok()) cluster = SizeOf(answer, /*confirmed=*/true);
    resized = answer.status();
  }

  const int32_t replicas = PlanBrokerCount(set, cluster);
  if (replicas == set.replicas) return resized;
  // The version makes this fail if the wish has changed meanwhile.
  const kube::Scale scale{.path = path + "/scale",
                          .resource_version = kube::StringAt(object, "metadata.resourceVersion"),
                          .pod_selector = {}};
  RETURN_IF_ERROR(kube::ScaleClient(client_).Set(scale, replicas));
  events_.Record({.regarding = {"apps/v1", "StatefulSet", name_space_, name_,
                                kube::StringAt(object, "metadata.uid")},
                  .action = "Scale",
                  .reason = "Scaled",
                  .note = absl::StrCat("scaled the brokers from ", set.replicas, " to ", replicas,
                                       ": ", Explain(set, replicas))});
  return resized;
}

std::optional<ClusterSize> BrokerScaler::AskCluster(const BrokerSet& set,
                                                    const std::string& service) {
  const std::optional<ClusterSize> cluster = SizeOf(broker_.GetCluster(), /*confirmed=*/false);
  if (cluster || set.replicas == 0) return cluster;

  // With a majority stopped, the Service has no ready broker. Yet any member knows who is missing.
  const int32_t pod = next_pod_to_ask_ % set.replicas;
  next_pod_to_ask_ = pod + 1;
  const std::string host = absl::StrCat(name_, "-", pod, ".", service, ".", name_space_, ".svc");
  BrokerClient direct(broker_.AddressOn(host), client_.stop());
  return SizeOf(direct.GetCluster(), /*confirmed=*/false);
}

}  // namespace tidings
