#pragma once

#include <map>
#include <memory>
#include <vector>

#include "broker/catalog/catalog.h"
#include "broker/push/http_client.h"
#include "broker/push/push_budget.h"
#include "broker/push/push_metrics.h"
#include "broker/routing/delivery_router.h"

namespace tidings {

class Pusher;

// Runs a pusher for each push subscription whose first partition this broker leads. Thread-safe.
class Pushers final : public CatalogListener {
 public:
  struct Parts {
    Executor& loop;
    HttpClient* http;  // If null, nothing is pushed.
    DeliveryRouter& deliveries;
    Directory& directory;
    ClusterView& view;
    const ClusterClock& clock;
    PushLimits limits;
  };

  explicit Pushers(const Parts& parts);

  void OnPut(const ResourcePtr& resource) override;
  void OnRemoved(const ResourcePtr& resource) override;

  // Starts no more requests.
  void Stop();
  // The same, and waits for the open ones. After `grace` it gives their messages back.
  void Finish(absl::Duration grace, Task done);

  void ReadStats(absl::AnyInvocable<void(std::vector<PushStats>)> reply);

 private:
  void Update(Pusher& pusher, const ResourcePtr& subscription);
  void FinishBy(absl::Duration deadline, Task done);

  const Parts parts_;

  // The loop owns these.
  PushBudget budget_;
  // By resource id. One that has stopped stays, for its counts and its open requests.
  std::map<uint64_t, std::shared_ptr<Pusher>> pushers_;
  bool stopping_ = false;
};

}  // namespace tidings
