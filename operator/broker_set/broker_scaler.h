#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "operator/broker_client/broker_client.h"
#include "operator/broker_set/broker_count.h"
#include "operator/kube/client.h"
#include "operator/kube/event_recorder.h"

namespace tidings {

// Brings the brokers' StatefulSet to the count in its annotation pubsub.tidings.dev/replicas, and
// has each broker drained before it goes. Without the annotation it does nothing. Not thread-safe.
class BrokerScaler {
 public:
  BrokerScaler(kube::Client client, BrokerClient& broker, kube::EventRecorder& events,
               std::string name_space, std::string name);

  // Blocks until the client is stopped.
  void Run();

 private:
  absl::Status TakeTurn();
  std::optional<ClusterSize> AskCluster(const BrokerSet& set, const std::string& service);

  kube::Client client_;
  BrokerClient& broker_;
  kube::EventRecorder& events_;
  const std::string name_space_;
  const std::string name_;
  int32_t next_pod_to_ask_ = 0;
};

}  // namespace tidings
