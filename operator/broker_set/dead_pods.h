#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "operator/broker_client/broker_client.h"
#include "operator/kube/client.h"
#include "operator/kube/event_recorder.h"

namespace tidings {

// The node ids that the answering broker has lost touch with. None if it is not ready itself, since
// it may then be the one that is cut off.
std::set<uint32_t> LostBrokers(const v1::Cluster& cluster);

// A pod on a dead node stays Ready for up to a minute. Its Service sends clients there meanwhile,
// and its disruption budget lets a second broker go. So this marks a pod not ready once neither the
// cluster nor the operator can reach its broker. A kubelet that lives or returns undoes that by
// itself. Blocks until the client is stopped.
void MarkDeadPods(kube::Client client, BrokerClient& broker, kube::EventRecorder& events,
                  const std::string& name_space, const std::string& stateful_set);

}  // namespace tidings
